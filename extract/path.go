package extract

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// path is a list of member names and array indexes. gjson's own paths are not
// offered to callers, because their modifiers can multiply a reply's size.
type path []string

// wildcard is a step that matches any one name or index. Only ignore= takes it.
const wildcard = "*"

func (p path) String() string { return strings.Join(p, ".") }

var bracketsToDots = strings.NewReplacer("[", ".", "]", "")

// parsePath reads a.b.0, or the same as $.a.b[0].
func parsePath(s string) (path, bool) {
	s = bracketsToDots.Replace(s)
	p := path(strings.Split(strings.TrimPrefix(strings.TrimPrefix(s, "$."), "."), "."))
	return p, len(p) <= maxPaths && !slices.Contains(p, "") && !slices.Contains(p, "#")
}

// in returns the value at the path, which does not exist if the path is absent.
func (p path) in(v gjson.Result) gjson.Result {
	for _, step := range p {
		v = child(v, step)
	}
	return v
}

// child takes the last of repeated names, as most JSON parsers do.
func child(v gjson.Result, name string) gjson.Result {
	if index, err := strconv.Atoi(name); err == nil && v.IsArray() {
		return v.Get(strconv.Itoa(index))
	}
	var found gjson.Result
	if v.IsObject() {
		for key, value := range v.ForEach {
			if key.Str == name {
				found = value
			}
		}
	}
	return found
}

// stepOf returns the name or the index that ForEach gave for a member or an item.
func stepOf(key gjson.Result) string {
	if key.Type == gjson.Number {
		return strconv.Itoa(int(key.Num))
	}
	return key.Str
}
