package config

import "errors"

// CheckServer returns what is wrong with serving this config. Beyond what [New]
// checks, it refuses to hold a key that no tenants guard.
func (c Config) CheckServer() error {
	s, err := New(c)
	if err != nil {
		return err
	}
	return s.CheckGuarded()
}

// CheckGuarded refuses to serve a held key to anyone who reaches the port.
func (s *Settings) CheckGuarded() error {
	if s.HoldsKey() && len(s.Named) == 0 {
		return errors.New("an upstream has api_key_env but there is no [[tenant]], so anyone who reached the port " +
			"could spend that key: add a tenant with `scproxy key`")
	}
	return nil
}
