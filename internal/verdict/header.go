package verdict

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/scproxy/scproxy/vote"
)

// maxTextHeader is the longest Answer or Disputed header, in bytes.
const maxTextHeader = 256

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
	for path := range strings.FieldsFuncSeq(get("Disputed"), func(r rune) bool { return r == ',' }) {
		path, _ = url.PathUnescape(path)
		v.Disputed = append(v.Disputed, path)
	}
	read(get("Mean"), &v.Mean)
	read(get("Cost"), &v.Cost)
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
	const most = 17
	names, values := make([]string, 0, most), make([]string, 0, most)
	set := func(name, value string) {
		if value != "" {
			names, values = append(names, name), append(values, value)
			h[name] = slices.Clip(values[len(values)-1:])
		}
	}
	set(Header+"-Id", v.ID)
	set(Header+"-Outcome", string(v.Outcome))
	set(Header+"-Adjusted", strings.Join(v.Adjusted, ", "))
	set(Header+"-Budget-Remaining", optional(v.BudgetRemaining))
	set(Header+"-Cost", optional(v.Cost))
	if v.Outcome != Skipped && v.Outcome != Pending && v.Outcome != Shadow {
		set(Header+"-Agreement", optional(&v.Agreement))
		set(Header+"-Tie", strconv.FormatBool(v.Tie))
		set(Header+"-Samples", strconv.Itoa(v.Samples))
		set(Header+"-Votes", JoinVotes(v.Votes))
		set(Header+"-Failed", strconv.Itoa(v.Failed))
		set(Header+"-Stopped", string(v.Stopped))
		set(Header+"-Answer", escapeAnswer(v.Answer))
		set(Header+"-Disputed", joinPaths(v.Disputed))
		set(Header+"-Mean", optional(v.Mean))
		set(Header+"-Diversity", optional(v.Diversity))
		set(Header+"-Expected", optional(v.Expected))
	}
	if v.Cancelled > 0 {
		set(Header+"-Cancelled", strconv.Itoa(v.Cancelled))
	}
	expose(h, names)
}

// JoinVotes writes counts for the log, the status page and the verdict's header: "3,1".
func JoinVotes(votes []int) string {
	texts := make([]string, len(votes))
	for i, n := range votes {
		texts[i] = strconv.Itoa(n)
	}
	return strings.Join(texts, ",")
}

func optional[T int | int64 | float64](number *T) string {
	if number == nil {
		return ""
	}
	x, format := float64(*number), byte('f')
	if math.Abs(x) >= 1e21 { // a model's number can have hundreds of digits
		format = 'g'
	}
	return strconv.FormatFloat(x, format, -1, 64)
}

// escapeAnswer cuts a long answer between characters.
func escapeAnswer(answer string) string {
	var out []byte
	for _, r := range answer {
		longer := appendEscaped(out, r, "")
		if len(longer) > maxTextHeader {
			break
		}
		out = longer
	}
	return string(out)
}

// joinPaths lists the paths that fit. It never cuts one, which would name another field.
func joinPaths(paths []string) string {
	var out []byte
	for _, path := range paths {
		longer := out
		if len(out) > 0 {
			longer = append(longer, ',')
		}
		for _, r := range path {
			longer = appendEscaped(longer, r, ",")
		}
		if len(longer) <= maxTextHeader {
			out = longer
		} else if len(out) > 0 {
			break
		}
	}
	return string(out)
}

// appendEscaped percent-encodes a character unless it is plain ASCII and not reserved.
func appendEscaped(out []byte, r rune, reserved string) []byte {
	if r > ' ' && r < 0x7f && !strings.ContainsRune(`%+"'<>\`, r) && !strings.ContainsRune(reserved, r) {
		return append(out, byte(r))
	}
	for _, b := range []byte(string(r)) {
		out = fmt.Appendf(out, "%%%02X", b)
	}
	return out
}

// expose lets a web page read the named headers, if it may read the response at all.
func expose(h http.Header, names []string) {
	const exposeHeader = "Access-Control-Expose-Headers"
	if h["Access-Control-Allow-Origin"] != nil {
		h.Set(exposeHeader, strings.Join(slices.Concat(h[exposeHeader], names), ", "))
	}
}
