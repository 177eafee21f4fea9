package config

import (
	"fmt"

	"github.com/scproxy/scproxy/internal/upstream"
)

// CheckServer returns what is wrong with serving this config. Beyond what [New]
// checks, it refuses to hold a key that no tenants guard.
func (c Config) CheckServer() error {
	s, err := New(c)
	if err != nil {
		return err
	}
	return s.CheckGuarded()
}

// UpstreamURL returns the base URL that calls for a model go to. It fails if
// the config is not valid, or if no upstream serves the model.
func (c Config) UpstreamURL(model string) (string, error) {
	s, err := New(c)
	if err != nil {
		return "", err
	}
	endpoint := upstream.Route(s.Endpoints, model)
	if endpoint == nil {
		return "", fmt.Errorf("no upstream in the config serves the model %q", model)
	}
	return endpoint.URL.String(), nil
}
