package config

import (
	"fmt"
	"os"
	"strings"

	"github.com/scproxy/scproxy/internal/plan"
)

// A validator reads a Config, and keeps the first fault of each key. A later
// one may only follow from the first, or quote a secret that the first refused.
type validator struct {
	faults []*KeyError
	failed map[string]bool
}

func (c *validator) check(key string, err error) {
	if err != nil && !c.failed[key] {
		c.faults, c.failed[key] = append(c.faults, &KeyError{key, err}), true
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

// A KeyError is a bad value. Its key is written as "tenant[2].budget[1].per".
type KeyError struct {
	Key string
	Err error
}

func (e *KeyError) Error() string { return e.Key + ": " + e.Err.Error() }
func (e *KeyError) Unwrap() error { return e.Err }

// entry names an entry of an array of tables, counting from 1 as people do.
func entry(array string, index int) string { return fmt.Sprintf("%s[%d]", array, index+1) }
