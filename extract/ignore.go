package extract

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Ignored paths come from a caller, and each is tried on every member of a reply.
const (
	maxIgnoreBytes = 1024
	maxIgnorePaths = 32
)

// Ignore is paths that are left out of JSON replies and tool arguments. The zero
// value leaves out nothing.
type Ignore struct{ paths []path }

// ParseIgnore reads the value of the ignore= option: paths with commas between
// them, such as "summary,items.*.note". A * is any one name or index. The path
// of an argument may start with its tool's name, and the call's index if there are several.
func ParseIgnore(s string) (Ignore, error) {
	if len(s) > maxIgnoreBytes {
		return Ignore{}, fmt.Errorf("the paths take %d bytes, and the limit is %d", len(s), maxIgnoreBytes)
	}
	var ig Ignore
	for text := range strings.SplitSeq(s, ",") {
		p, ok := parsePath(strings.TrimSpace(text))
		if !ok || slices.ContainsFunc(p, func(step string) bool { return step != wildcard && strings.Contains(step, wildcard) }) {
			return Ignore{}, fmt.Errorf(`it needs paths of up to %d names, indexes or *, as in "summary,items.*.note", not %.40q`, maxPaths, text)
		}
		ig.paths = append(ig.paths, p)
	}
	if len(ig.paths) > maxIgnorePaths {
		return Ignore{}, fmt.Errorf("there are %d paths, and the limit is %d", len(ig.paths), maxIgnorePaths)
	}
	return ig, nil
}

func (ig Ignore) validate(from Source) error {
	if len(ig.paths) > 0 && !from.ReadsJSON() && !from.ReadsCalls() {
		return fmt.Errorf("ignore leaves out parts of JSON and tool calls, which from=%s does not read: drop one of them", from.Keyword())
	}
	for _, p := range from.paths {
		inside := ig
		for _, step := range p {
			if inside = inside.inside(step); inside.coversAll() {
				return fmt.Errorf("ignore leaves out %.40q, which from=%s compares: drop one of them", p.String(), from.Keyword())
			}
		}
	}
	return nil
}

// inside returns the rest of each path that starts with this name or index. A name
// with dots in it takes several steps.
func (ig Ignore) inside(name string) (rest Ignore) {
	steps := 1 + strings.Count(name, ".")
	for _, p := range ig.paths {
		if len(p) > 0 && p[0] == wildcard {
			rest.paths = append(rest.paths, p[1:])
		} else if len(p) >= steps && p[:steps].String() == name {
			rest.paths = append(rest.paths, p[steps:])
		}
	}
	return rest
}

// coversAll reports whether a path ends here, so that the whole value is left out.
func (ig Ignore) coversAll() bool {
	return slices.ContainsFunc(ig.paths, func(p path) bool { return len(p) == 0 })
}

// forCall returns the paths within the arguments of one call.
func (ig Ignore) forCall(call parsedCall) Ignore {
	tool := ig.inside(call.name)
	if call.index != "" {
		tool.paths = append(tool.paths, tool.inside(call.index).paths...)
	}
	return Ignore{append(tool.paths, ig.paths...)}
}

// forLabels returns the paths for an object that was built from a reply's labels, whose
// case no schema sets. A path that names no label exactly takes one in another case.
func (ig Ignore) forLabels(object string) (respelled Ignore) {
	for _, p := range ig.paths {
		best := p
		for key := range gjson.Parse(object).ForEach {
			steps := 1 + strings.Count(key.Str, ".")
			if len(p) < steps || !strings.EqualFold(p[:steps].String(), key.Str) {
				continue
			}
			if best = append(strings.Split(key.Str, "."), p[steps:]...); slices.Equal(best, p) {
				break
			}
		}
		respelled.paths = append(respelled.paths, best)
	}
	return respelled
}

// apply returns v without the ignored paths, and whether anything is left besides
// the objects and arrays that held them.
func (ig Ignore) apply(v gjson.Result) (rest gjson.Result, left bool) {
	if len(ig.paths) == 0 {
		return v, true
	}
	out, left := ig.appendRest(make([]byte, 0, len(v.Raw)), v)
	return gjson.Parse(string(out)), left
}

func (ig Ignore) appendRest(out []byte, v gjson.Result) (_ []byte, left bool) {
	if len(ig.paths) == 0 || v.Type != gjson.JSON {
		return append(out, v.Raw...), true
	}
	isArray, empty := v.IsArray(), true
	out = append(out, v.Raw[0])
	start := len(out)
	for key, member := range v.ForEach {
		empty = false
		inside := ig.inside(stepOf(key))
		// An item that is named by its index becomes null, so that the others keep theirs.
		if inside.coversAll() && (!isArray || ig.inside(wildcard).coversAll()) {
			continue
		}
		if len(out) > start {
			out = append(out, ',')
		}
		if !isArray {
			out = append(append(out, key.Raw...), ':')
		}
		if inside.coversAll() {
			out = append(out, "null"...)
			continue
		}
		var some bool
		out, some = inside.appendRest(out, member)
		left = left || some
	}
	if isArray {
		return append(out, ']'), left || empty
	}
	return append(out, '}'), left || empty
}
