package config

import (
	"fmt"
	"os"
	"strings"

	"github.com/scproxy/scproxy/internal/plan"
)

// A validator reads a Config, and keeps the first fault that it finds.
type validator struct{ err error }

func (c *validator) check(key string, err error) {
	if c.err == nil && err != nil {
		c.err = &keyError{key, err}
	}
}

func (c *validator) require(ok bool, key, format string, args ...any) {
	if !ok {
		c.check(key, fmt.Errorf(format, args...))
	}
}

// secret reads the environment variable that a key names, if it names one.
func (c *validator) secret(key, variable string) string {
	if variable == "" {
		return ""
	}
	// Not repeated in the message, in case it is the secret itself.
	const nameCharacters = "_0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	c.require(strings.Trim(variable, nameCharacters) == "", key, "must be the name of an environment variable, not the secret itself")
	value := strings.TrimSpace(os.Getenv(variable))
	if variable != strings.ToUpper(variable) {
		variable = "that it names"
	}
	c.require(value != "", key, "the environment variable %s is not set", variable)
	return value
}

// defaultPlan reads the header value for calls that send none. It returns nil for "".
func (c *validator) defaultPlan(key string, parser plan.Parser, value string) *plan.Plan {
	if value == "" {
		return nil
	}
	p, err := parser.Parse(value)
	c.check(key, err)
	return &p
}

// A keyError is a bad value. Its key is written as "tenant[2].budget[1].per".
type keyError struct {
	key string
	err error
}

func (e *keyError) Error() string { return e.key + ": " + e.err.Error() }
func (e *keyError) Unwrap() error { return e.err }

// entry names an entry of an array of tables, counting from 1 as people do.
func entry(array string, index int) string { return fmt.Sprintf("%s[%d]", array, index+1) }
