package config

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/scproxy/scproxy/internal/plan"
	"github.com/scproxy/scproxy/internal/route"
	"github.com/scproxy/scproxy/internal/upstream"
	"github.com/scproxy/scproxy/limits/budget"
)

// keyPrefix marks a key as the proxy's own, which no upstream should see.
const keyPrefix = "scp-"

// NewKey returns a new key for a tenant, and its hash for [TenantConfig].
func NewKey() (key, sha256Hex string) {
	key = keyPrefix + rand.Text() + rand.Text()
	hash := sha256.Sum256([]byte(key))
	return key, hex.EncodeToString(hash[:])
}

// A Tenant is what a caller may do.
type Tenant struct {
	Name        string // empty for [Settings.Anyone]
	MaxSamples  int
	DefaultPlan *plan.Plan
	Budgets     []budget.Budget
	Routes      []route.Rule
	UpstreamKey string
}

// A Caller is who sent a request.
type Caller struct {
	*Tenant
	// Owner is the name that the caller's spending is kept under.
	Owner string
	// Private is set if the caller's key means something only to this proxy.
	Private bool
}

// How the owners of budgets are named in the store.
const (
	TotalOwner        = "total"
	TenantOwnerPrefix = "tenant:"
	KeyOwnerPrefix    = "key:"
)

// Fingerprint shortens a key's owner to what logs and /budgets show.
func Fingerprint(owner string) string {
	hash, _ := strings.CutPrefix(owner, KeyOwnerPrefix)
	return hash[:min(len(hash), 12)]
}

func readTenants(c *validator, s *Settings) {
	s.Anyone = &Tenant{
		MaxSamples:  s.Vote.MaxSamples,
		DefaultPlan: cmp.Or(c.defaultPlan("vote.default", s.Plans, s.Vote.Default), &plan.Plan{}),
		Budgets:     readBudgets(c, "budget", s.Budgets),
	}
	s.tenantKeys = map[string]*Tenant{}
	named, emptyKey := map[string]bool{}, sha256.Sum256(nil)
	for i, config := range s.Tenants {
		key := entry("tenant", i)
		c.require(config.Name != "" && len(config.Name) <= 128, key+".name", "needs a name of at most 128 bytes")
		c.require(!named[config.Name], key+".name", "%q is taken by an earlier tenant", config.Name)
		named[config.Name] = true
		t := readTenant(c, s, key, config)
		s.Named = append(s.Named, t)

		c.require(len(config.KeySHA256) > 0, key+".key_sha256", "needs at least one hash, from `scproxy key`")
		for _, text := range config.KeySHA256 {
			hash, err := hex.DecodeString(text)
			c.require(err == nil && len(hash) == sha256.Size, key+".key_sha256", "must hold hashes of 64 hex digits, not the keys themselves")
			c.require(!bytes.Equal(hash, emptyKey[:]), key+".key_sha256", "holds the hash of an empty key")
			c.require(cmp.Or(s.tenantKeys[string(hash)], t) == t, key+".key_sha256", "repeats a key of an earlier tenant")
			s.tenantKeys[string(hash)] = t
		}
	}
}

func readTenant(c *validator, s *Settings, key string, config TenantConfig) *Tenant {
	t := &Tenant{
		Name:        config.Name,
		MaxSamples:  s.Anyone.MaxSamples,
		DefaultPlan: cmp.Or(c.defaultPlan(key+".default", s.Plans, config.Default), s.Anyone.DefaultPlan),
		Budgets:     s.Anyone.Budgets,
		UpstreamKey: c.secret(key+".api_key_env", config.APIKeyEnv),
	}
	c.require(config.APIKeyEnv == "" || upstream.Route(s.Endpoints, "") != nil, key+".api_key_env", "is for the catch-all upstream, and there is none")
	if config.MaxSamples != nil {
		c.require(*config.MaxSamples >= 1, key+".max_samples", "must be at least 1")
		t.MaxSamples = min(t.MaxSamples, *config.MaxSamples)
	}
	if len(config.Budgets) > 0 {
		own := readBudgets(c, key+".budget", config.Budgets)
		c.require(!slices.ContainsFunc(own, isTotal), key+".budget", `cannot have scope "total"`)
		t.Budgets = slices.Concat(own, slices.DeleteFunc(slices.Clone(t.Budgets), func(b budget.Budget) bool { return !isTotal(b) }))
	}
	for _, text := range config.Routes {
		rules, err := route.ParseRules(text)
		c.check(key+".routes", err)
		t.Routes = append(t.Routes, rules...)
	}
	return t
}
