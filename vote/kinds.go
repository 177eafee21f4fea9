package vote

import "cmp"

// A count is some samples counted together.
type count struct {
	n     int
	first int // the earliest-started of them
}

func (c count) plus(other count) count {
	switch {
	case c.n == 0:
		return other
	case other.n == 0:
		return c
	}
	return count{c.n + other.n, min(c.first, other.first)}
}

// compareCounts orders the larger count first, and of equal ones the earlier.
func compareCounts(a, b count) int { return cmp.Or(b.n-a.n, a.first-b.first) }

// A contest is the votes for a kind, an answer or a value, and the most for any other.
type contest struct{ votes, rival int }

func (c contest) lead() int { return c.votes - c.rival }

// topTwo follows the two largest of some counts that only grow.
type topTwo[K comparable] struct {
	leader K
	contest
}

func (t *topTwo[K]) update(key K, n int) {
	switch {
	case key == t.leader:
		t.votes = n
	case n > t.votes:
		t.leader, t.contest = key, contest{n, t.votes}
	default:
		t.rival = max(t.rival, n)
	}
}

// besides returns the largest count that is not key's.
func (t *topTwo[K]) besides(key K) int {
	if key == t.leader {
		return t.rival
	}
	return t.votes
}

// A kind is the replies that call one set of tools, or those that call none and
// give an answer, or those that do neither.
type kind struct {
	count
	tools      string
	noAnswer   bool // it is the replies with neither an answer nor a tool call
	answered   int
	structured int // answers that have fields
}

// structuredMajority reports whether fields decide among the kind's answers.
func (k kind) structuredMajority() bool { return 2*k.structured > k.answered }

func (k kind) holds(b Ballot) bool {
	return b.finished() && b.Tools == k.tools && (k.tools != "" || k.noAnswer == (b.Status == Unanswered))
}

// kinds counts the samples that have a kind.
type kinds struct {
	answer               kind
	unanswered, refusals count // together, the kind that gives no answer
	tools                map[string]kind
	topTools             topTwo[string]
	toolAnswers          int
}

func (k *kinds) add(one count, b Ballot) {
	switch {
	case b.Status == Refused:
		k.refusals = k.refusals.plus(one)
	case !b.finished():
	case b.Tools != "":
		if k.tools == nil {
			k.tools = map[string]kind{}
		}
		k.tools[b.Tools] = k.tools[b.Tools].with(one, b)
		k.topTools.update(b.Tools, k.tools[b.Tools].n)
		if b.Status == Answered {
			k.toolAnswers++
		}
	case b.Status == Answered:
		k.answer = k.answer.with(one, b)
	default:
		k.unanswered = k.unanswered.plus(one)
	}
}

func (k kind) with(one count, b Ballot) kind {
	k.count, k.tools = k.plus(one), b.Tools
	if b.Status == Answered {
		k.answered++
		if b.Fields != nil {
			k.structured++
		}
	}
	return k
}

func (k *kinds) noAnswer() kind { return kind{count: k.unanswered.plus(k.refusals), noAnswer: true} }

// mostlyRefusals reports whether over half of the replies without an answer are refusals.
func (k *kinds) mostlyRefusals() bool { return k.refusals.n > k.unanswered.n }

func (k *kinds) noTool() count { return k.answer.plus(k.noAnswer().count) }

// of returns the kind of an answer that comes with these tools.
func (k *kinds) of(tools string) kind {
	if tools == "" {
		return k.answer
	}
	return k.tools[tools]
}

// leader returns the winning kind, and whether another is tied with it. A
// client will act on a tool call, so that stands against all the replies that
// call no tool together. The earliest-started sample breaks a tie.
func (k *kinds) leader() (winner kind, tied bool) {
	var tool kind
	for _, t := range k.tools {
		if compareCounts(t.count, tool.count) < 0 {
			tool = t
		}
	}
	switch {
	case compareCounts(tool.count, k.noTool()) < 0:
		winner = tool
	case compareCounts(k.answer.count, k.noAnswer().count) < 0:
		winner = k.answer
	default:
		winner = k.noAnswer()
	}
	return winner, winner.n > 0 && eitherTied(k.contests(winner))
}

func eitherTied(contests [2]contest) bool { return contests[0].lead() == 0 || contests[1].lead() == 0 }

// contests returns the two contests that a kind must win.
func (k *kinds) contests(of kind) [2]contest {
	againstTools := contest{k.noTool().n, k.topTools.votes}
	switch {
	case of.noAnswer:
		return [2]contest{{of.n, k.answer.n}, againstTools}
	case of.tools == "":
		return [2]contest{{of.n, k.noAnswer().n}, againstTools}
	}
	return [2]contest{{of.n, k.noTool().n}, {of.n, k.topTools.besides(of.tools)}}
}
