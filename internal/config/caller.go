package config

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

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

// Identify finds the caller that has a key.
func (s *Settings) Identify(key string) Caller {
	hash := sha256.Sum256([]byte(key))
	if t := s.tenantKeys[hash]; t != nil {
		return Caller{t, TenantOwnerPrefix + t.Name, strings.HasPrefix(key, keyPrefix)}
	}
	var digits [32]byte
	hex.Encode(digits[:], hash[:16])
	return Caller{Tenant: s.Anyone, Owner: KeyOwnerPrefix + string(digits[:])}
}
