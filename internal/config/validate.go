package config

import (
	"crypto/tls"
	"errors"
	"net"
	"reflect"
	"slices"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/internal/plan"
)

// maxSamplesLimit is the highest cap that may be configured.
const maxSamplesLimit = 1000

// New validates a Config. Its error joins a [KeyError] for each bad key.
func New(cfg Config) (*Settings, error) {
	if reflect.ValueOf(cfg).IsZero() {
		return nil, errors.New("the Config is empty: start from DefaultConfig or LoadConfig")
	}
	s, faults := read(cfg)
	errs := make([]error, len(faults))
	for i, fault := range faults {
		errs[i] = fault
	}
	return s, errors.Join(errs...)
}

func read(cfg Config) (*Settings, []*KeyError) {
	s, c := &Settings{Config: cfg}, &validator{failed: map[string]bool{}}
	readServer(c, s)
	readVote(c, s)
	readUpstreams(c, s)
	readModels(c, s)
	readTenants(c, s)
	readStore(c, s)
	return s, c.faults
}

// CheckServer returns what is wrong with serving this config. Beyond what [New]
// checks, it refuses to hold a key that no tenants guard.
func (c Config) CheckServer() error {
	s, err := New(c)
	if err != nil {
		return err
	}
	return s.CheckGuarded()
}

func readServer(c *validator, s *Settings) {
	for _, address := range [][2]string{{"listen", s.Listen}, {"admin_listen", s.AdminListen}} {
		_, port, err := net.SplitHostPort(address[1])
		if err == nil {
			_, err = net.LookupPort("tcp", port)
		}
		c.require(err == nil, address[0], `%q is not an address, such as "127.0.0.1:8080" or ":8080"`, address[1])
	}
	s.AdminToken = c.secret("admin_token_env", s.AdminTokenEnv)
	c.require(s.Timeouts.Upstream.Duration > 0, "timeouts.upstream", "must be over 0")
	c.require(s.Timeouts.Client.Duration > 0, "timeouts.client", "must be over 0")
	c.require(s.Timeouts.Shutdown.Duration >= 0, "timeouts.shutdown", "must not be negative")
	if s.TLS != (TLSConfig{}) {
		c.require(s.TLS.CertFile != "" && s.TLS.KeyFile != "", "tls", "needs both cert_file and key_file")
		certificate, err := tls.LoadX509KeyPair(s.TLS.CertFile, s.TLS.KeyFile)
		c.check("tls", err)
		s.Certificate = &certificate
	}
}

func readVote(c *validator, s *Settings) {
	v := s.Vote
	c.require(v.MaxSamples >= 1 && v.MaxSamples <= maxSamplesLimit, "vote.max_samples", "must be from 1 to %d, not %d", maxSamplesLimit, v.MaxSamples)
	c.require(v.Timeout.Duration > 0, "vote.timeout", "must be over 0")
	c.require(v.KeepAlive.Duration > 0, "vote.keepalive", "must be over 0")
	c.require(v.MaxMemoryMB >= 1 && v.MaxMemoryMB <= 1<<24, "vote.max_memory_mb", "must be from 1 to %d, not %d", 1<<24, v.MaxMemoryMB)
	c.require(v.Instruction != "", "vote.instruction", "must not be empty")
	c.require(len(v.Hints) > 0 && !slices.Contains(v.Hints, ""), "vote.hints", "needs at least one hint, and no empty one")
	c.require(s.Judge.PickPrompt != "", "judge.pick_prompt", "must not be empty")
	c.require(s.Judge.MergePrompt != "", "judge.merge_prompt", "must not be empty")
	c.require(s.Judge.GroupPrompt != "", "judge.group_prompt", "must not be empty")
	c.require(s.Review.Below >= 0 && s.Review.Below <= 1, "review.below", "must be from 0 to 1, not %v", s.Review.Below)

	synonyms, err := extract.NewSynonyms(v.Synonyms)
	c.check("vote.synonyms", err)
	c.require(v.Auto != "", "vote.auto", `must be a header value, such as "40; mode=adaptive" or "off"`)
	c.defaultPlan("vote.auto", plan.Parser{Synonyms: synonyms}, v.Auto)
	s.Plans = plan.Parser{Auto: v.Auto, Synonyms: synonyms}
	if c.failed["vote.auto"] {
		s.Plans.Auto = Default().Vote.Auto // so that each default of "auto" is not blamed too
	}
}
