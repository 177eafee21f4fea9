// Package vote decides which of several samples of a model to return, and how
// many samples that takes.
//
// [Run] asks its [Rules] how many samples to start, has a [Sampler] draw them,
// and counts each [Ballot] as it arrives, until the rules end the vote.
//
// The count has two steps. First comes the kind of reply: it calls a set of
// tools, gives an answer, or gives none. Then comes the answer within the
// largest kind: the commonest, or for answers with [Fields] the one closest to
// the majority. A single count of equal answers would favour whatever a model
// always words alike, however rarely it says it.
//
// The package knows nothing of HTTP or JSON: two ballots agree when their keys do.
package vote

// Status says how a sample ended.
type Status uint8

// The ways a sample can end. Only an Answered one casts a vote, and Cancelled
// and Failed ones have no kind.
const (
	Cancelled Status = iota // stopped because the vote no longer needed it
	Failed                  // an error, or a reply that is cut off or malformed
	Refused
	Unanswered // a finished reply in which no answer was found
	Answered
)

// A Ballot is what one sample contributes to a vote.
type Ballot struct {
	Status Status
	// Remark marks a Subject that only adds to the answer, as an amount does to a
	// yes. Subjects of such a value lower its agreement, but cannot make it lose.
	Remark bool
	// Numeric marks an answer that is nothing but the number in Number.
	Numeric bool
	Number  float64
	// Key is equal for equal answers, unit and subject aside.
	Key string
	// Unit is empty for a bare value. A bare value votes with the same value in
	// a unit, unless the vote shows that value in two units.
	Unit string
	// Subject is what the value was said of: the x of x = 5. It works as Unit
	// does, and apart from it.
	Subject string
	// Tools is equal for replies that call the same set of tools, and empty for
	// a reply that calls none.
	Tools string
	// Fields are the parts of a structured answer. They are nil for a plain one.
	Fields *Fields
	// Details are parts of the reply that the answer leaves out, such as a call's
	// arguments when only its name counts. They choose among equal answers.
	Details *Fields
}

// Joins reports whether two ballots give the same answer.
func (b Ballot) Joins(other Ballot) bool {
	return b.Status == Answered && other.Status == Answered && b.Key == other.Key &&
		!conflict(b.Unit, other.Unit) && !conflict(b.Subject, other.Subject)
}

// Size returns about how many bytes the ballot's fields take in a vote.
func (b Ballot) Size() int { return b.Fields.size() + b.Details.size() }

// identical reports whether two ballots give an answer, and nothing could keep them apart.
func (b Ballot) identical(other Ballot) bool {
	return b.Joins(other) && b.Unit == other.Unit && b.Subject == other.Subject && b.Tools == other.Tools
}

func (b Ballot) finished() bool { return b.Status == Unanswered || b.Status == Answered }

func conflict(a, b string) bool { return a != "" && b != "" && a != b }
