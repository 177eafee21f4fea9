package jsonedit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// The limits on an object that is parsed.
const (
	MaxDepth   = 512
	MaxMembers = 1000
)

// ByteOrderMark is what some servers put before a UTF-8 body.
const ByteOrderMark = "\ufeff"

// An Object is a JSON object with the place of each top-level member, so that
// a large body is scanned once however many members are read or changed.
type Object struct {
	source  string
	members []member
}

type member struct {
	name            string // with escapes decoded
	start, mid, end int    // where the key starts, the Value starts, and the Value ends
}

// Parse checks that source is one JSON object within the limits.
func Parse(source string) (o Object, err error) {
	err = o.Parse(source)
	return o, err
}

// Parse is like the function [Parse], but reuses o's memory.
func (o *Object) Parse(source string) error {
	switch trimmed := TrimStart(source); {
	case trimmed == "":
		return errors.New("it is empty")
	case strings.HasPrefix(trimmed, ByteOrderMark):
		return errors.New("it starts with a byte-order mark")
	case trimmed[0] != '{':
		return errors.New("it does not start with {")
	case tooDeep(source): // first, because gjson.Valid recurses without limit
		return fmt.Errorf("it is nested more than %d levels deep", MaxDepth)
	case !gjson.Valid(source):
		return errors.New("it is not valid JSON, or more follows the object")
	}
	if o.index(source); len(o.members) > MaxMembers {
		return fmt.Errorf("it has more than %d top-level keys", MaxMembers)
	}
	return nil
}

// Clear makes o let go of its text, but keep its memory for [Object.Parse].
func (o *Object) Clear() {
	clear(o.members)
	o.source, o.members = "", o.members[:0]
}

func tooDeep(source string) bool {
	if len(source) <= MaxDepth || strings.Count(source, "{")+strings.Count(source, "[") <= MaxDepth {
		return false
	}
	depth, quoted := 0, false
	for i := 0; i < len(source); i++ {
		switch c := source[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
			if c == '\\' {
				i++
			}
		case c == '{' || c == '[':
			if depth++; depth > MaxDepth {
				return true
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	return false
}

// Index indexes a value that is known to be valid. Any but an object reads as {}.
func Index(source Value) (o Object) {
	if !Value(TrimStart(string(source))).IsObject() {
		source = "{}"
	}
	o.index(string(source))
	return o
}

// index stops one member past the limit.
func (o *Object) index(source string) {
	members, end := make([]member, 0, 48), 0 // on the stack, so only the copy below is allocated
	Value(source).each(func(name, raw string) bool {
		start := end + strings.IndexByte(source[end:], '"')
		mid := start + len(LeadingString(source[start:]))
		mid += strings.IndexByte(source[mid:], raw[0]) // past the colon and any space
		end = mid + len(raw)
		members = append(members, member{name, start, mid, end})
		return len(members) <= MaxMembers
	})
	o.source, o.members = source, append(o.members[:0], members...)
}

// Get is like [Value.Get].
func (o Object) Get(name string) Value {
	for i := len(o.members) - 1; i >= 0; i-- {
		if m := &o.members[i]; m.name == name {
			return Value(o.source[m.mid:m.end])
		}
	}
	return ""
}

// Has reports whether the object has a member that is not null.
func (o Object) Has(name string) bool { return !o.Get(name).IsNull() }

// Names yields the members' names in order, repeats included.
func (o Object) Names(yield func(string) bool) {
	for _, m := range o.members {
		if !yield(m.name) {
			return
		}
	}
}

// String returns the text that the object was read from.
func (o Object) String() string { return o.source }

// A Change sets a member to some JSON text, or removes it if that is nil.
type Change struct {
	Name  string
	Value Body
}

// Set returns the change that gives a member a value.
func Set(name, json string) Change { return Change{name, Body{json}} }

// Remove returns the change that removes a member.
func Remove(name string) Change { return Change{Name: name} }

// Within returns the change that edits a member's own members. A member that is
// not an object becomes one.
func (o Object) Within(name string, changes ...Change) Change {
	return Change{name, o.Get(name).Edit(changes...)}
}

// Edit returns the object with the changes made and every other byte as it was.
// Of two changes to one member, the first counts.
func (o Object) Edit(changes ...Change) Body {
	if len(changes) == 0 {
		return Body{o.source}
	}
	out := Splicer{Source: o.source, body: make(Body, 0, 4*len(changes)+1)}
	kept, end := 0, strings.IndexByte(o.source, '{')+1
	for i, m := range o.members {
		switch at := indexChange(changes, m.name); {
		case at < 0:
			kept++
		case changes[at].Value != nil:
			kept++
			out.Replace(m.mid, m.end, changes[at].Value...)
		case kept == 0 && i+1 < len(o.members):
			out.Replace(m.start, o.members[i+1].start) // with the comma after it
		default:
			out.Replace(end, m.end) // with the comma before it
		}
		end = m.end
	}
	for i, c := range changes {
		if c.Value == nil || o.Get(c.Name) != "" || indexChange(changes, c.Name) < i {
			continue
		}
		opening := `,"`
		if kept++; kept == 1 {
			opening = `"`
		}
		out.Replace(end, end, opening, c.Name, `":`)
		out.Replace(end, end, c.Value...)
	}
	return out.Finish()
}

func indexChange(changes []Change, name string) int {
	return slices.IndexFunc(changes, func(c Change) bool { return c.Name == name })
}
