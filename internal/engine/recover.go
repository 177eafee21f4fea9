package engine

import (
	"log/slog"
	"net/http"
	"sync/atomic"

	"github.com/scproxy/scproxy/internal/apierror"
	"github.com/scproxy/scproxy/internal/panics"
)

// A panicGuard keeps a bug in one vote from ending the process. A vote reads
// untrusted text on goroutines of its own, which no server recovers.
type panicGuard struct {
	logger *slog.Logger
	voteID string
	logged atomic.Bool
}

// recoverTo, when deferred, turns a panic into *err.
func (g *panicGuard) recoverTo(err *error) {
	value := recover()
	if value == nil {
		return
	}
	e := apierror.New(http.StatusInternalServerError, "internal_error", "scproxy failed while holding the vote. Its log has the cause.")
	e.NoRetry, *err = true, e
	if !g.logged.Swap(true) { // one stack is enough for a vote
		panics.Log(g.logger.With("vote_id", g.voteID), "panic in a vote", value)
	}
}
