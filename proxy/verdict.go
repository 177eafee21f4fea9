package proxy

import (
	"net/http"

	"github.com/scproxy/scproxy/internal/verdict"
)

// Header is the request header that asks for a vote. The verdict's response
// headers start with it.
const Header = verdict.Header

// The outcomes that a verdict can have besides those of package vote.
const (
	Judged  = verdict.Judged  // the count could not decide, and a judge did
	Skipped = verdict.Skipped // one plain call was made instead of a vote
	Shadow  = verdict.Shadow  // this is the plain call, and a vote follows in the background
	Pending = verdict.Pending // in a slow stream's headers: its last event has the verdict
)

type (
	// A Verdict says how a vote went. It is the self_consistency member of a
	// voted response's body, whose fields docs/verdict.md describes.
	Verdict = verdict.Verdict
	// A Ballot is one sample of a vote.
	Ballot = verdict.Ballot
	// A ToolCall is a call that a sample asked for.
	ToolCall = verdict.ToolCall
)

// VerdictOf reads the verdict in the JSON of a response, of a stream's last
// event or chunk, or of a vote_uncertain error. With openai-go, pass it the
// value's RawJSON(). It reports false if there is none.
func VerdictOf(rawJSON string) (Verdict, bool) { return verdict.FromJSON(rawJSON) }

// VerdictOfHeader reads the verdict in a response's headers, which have no
// ballots and at most 256 bytes of the answer. It reports false if there is none.
func VerdictOfHeader(h http.Header) (Verdict, bool) { return verdict.FromHeader(h) }
