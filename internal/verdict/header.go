package verdict

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/scproxy/scproxy/internal/observe"
	"github.com/scproxy/scproxy/vote"
)

// maxAnswerHeader is the longest Answer header, in bytes.
const maxAnswerHeader = 256

// FromHeader reads the verdict in a response's headers.
func FromHeader(h http.Header) (Verdict, bool) {
	get := func(name string) string { return h.Get(Header + "-" + name) }
	// Numbers and booleans are written as in JSON; one that is absent stays unset.
	read := func(text string, into any) { _ = json.Unmarshal([]byte(text), into) }
	v := Verdict{ID: get("Id"), Outcome: vote.Outcome(get("Outcome")), Stopped: vote.Stop(get("Stopped"))}
	v.Answer, _ = url.PathUnescape(get("Answer"))
	if adjusted := get("Adjusted"); adjusted != "" {
		v.Adjusted = strings.Split(adjusted, ", ")
	}
	read(get("Agreement"), &v.Agreement)
	read(get("Tie"), &v.Tie)
	read(get("Samples"), &v.Samples)
	read(get("Failed"), &v.Failed)
	read("["+get("Votes")+"]", &v.Votes)
	read(get("Cancelled"), &v.Cancelled)
	read(get("Diversity"), &v.Diversity)
	read(get("Expected"), &v.Expected)
	read(get("Budget-Remaining"), &v.BudgetRemaining)
	return v, v.Outcome != ""
}

// WriteHeaders adds the verdict to a response's headers, in place of any that
// an upstream scproxy put there.
func (v *Verdict) WriteHeaders(h http.Header) {
	for name := range h {
		if strings.HasPrefix(name, Header) {
			delete(h, name)
		}
	}
	var names []string
	set := func(name, value string) {
		if value != "" {
			names, h[name] = append(names, name), []string{value}
		}
	}
	set(Header+"-Id", v.ID)
	set(Header+"-Outcome", string(v.Outcome))
	set(Header+"-Adjusted", strings.Join(v.Adjusted, ", "))
	set(Header+"-Budget-Remaining", optional(v.BudgetRemaining))
	if v.Outcome != Skipped && v.Outcome != Pending {
		set(Header+"-Agreement", optional(&v.Agreement))
		set(Header+"-Tie", strconv.FormatBool(v.Tie))
		set(Header+"-Samples", strconv.Itoa(v.Samples))
		set(Header+"-Votes", observe.JoinVotes(v.Votes))
		set(Header+"-Failed", strconv.Itoa(v.Failed))
		set(Header+"-Stopped", string(v.Stopped))
		set(Header+"-Answer", escapeAnswer(v.Answer))
		set(Header+"-Diversity", optional(v.Diversity))
		set(Header+"-Expected", optional(v.Expected))
	}
	if v.Cancelled > 0 {
		set(Header+"-Cancelled", strconv.Itoa(v.Cancelled))
	}
	expose(h, names)
}

func optional[T int | int64 | float64](number *T) string {
	if number == nil {
		return ""
	}
	return strconv.FormatFloat(float64(*number), 'f', -1, 64)
}

// escapeAnswer percent-encodes whatever is not plain ASCII, and cuts the
// result between characters.
func escapeAnswer(answer string) string {
	var out []byte
	for _, r := range answer {
		before := len(out)
		if r > ' ' && r < 0x7f && !strings.ContainsRune(`%+"'<>\`, r) {
			out = append(out, byte(r))
		} else {
			for _, b := range []byte(string(r)) {
				out = fmt.Appendf(out, "%%%02X", b)
			}
		}
		if len(out) > maxAnswerHeader {
			return string(out[:before])
		}
	}
	return string(out)
}

// expose lets a web page read the named headers, if it may read the response at all.
func expose(h http.Header, names []string) {
	const exposeHeader = "Access-Control-Expose-Headers"
	if h["Access-Control-Allow-Origin"] != nil {
		h.Set(exposeHeader, strings.Join(slices.Concat(h[exposeHeader], names), ", "))
	}
}
