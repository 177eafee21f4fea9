// Package registry lists the APIs that can be voted on.
package registry

import (
	"net/http"

	"github.com/scproxy/scproxy/internal/dialect"
)

// For returns the dialect that is spoken on a POST to path, or nil.
func For(path string, _ http.Header) dialect.Dialect { return dialect.For(path) }
