package dialect

import (
	"math"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

// SumUsage adds up the numbers in the usages and in the objects nested in them,
// under any name. Other values, arrays included, and the order of members, come
// from the first to have them. The sum is on one line.
func SumUsage(usages ...Usage) Usage {
	var sum summedField
	for _, u := range usages {
		sum.add(jsonedit.Value(u), 0)
	}
	if sum.first == "" {
		return ""
	}
	return Usage(sum.appendTo(make([]byte, 0, len(sum.first)+16)))
}

const (
	// maxUsageDepth bounds how often a usage is scanned. Objects below it count
	// as other values.
	maxUsageDepth = 8
	// fewFields is the size up to which a list is searched faster than a map.
	fewFields = 16
)

// A summedField is one value of a usage object, summed over several.
type summedField struct {
	key      string
	first    jsonedit.Value // that was not null
	total    float64
	terms    int // in the total
	children []summedField
	places   map[string]int // of the children after the first few
}

func (f *summedField) add(v jsonedit.Value, depth int) {
	if f.first.IsNull() && v != "" {
		f.first = v
	}
	if n, ok := v.Number(); ok {
		f.total += n
		f.terms++
	}
	if v.IsObject() && f.first.IsObject() && depth < maxUsageDepth {
		for key, member := range v.Members() {
			if child := f.child(key); child != nil {
				child.add(member, depth+1)
			}
		}
	}
}

// child finds or makes a child. It returns nil if there are too many.
func (f *summedField) child(key string) *summedField {
	for i := range min(len(f.children), fewFields) {
		if f.children[i].key == key {
			return &f.children[i]
		}
	}
	if at, ok := f.places[key]; ok {
		return &f.children[at]
	}
	at := len(f.children)
	switch at {
	case jsonedit.MaxMembers:
		return nil
	case fewFields:
		f.places = map[string]int{}
	}
	if f.places != nil {
		f.places[key] = at
	}
	f.children = append(f.children, summedField{key: key})
	return &f.children[at]
}

func (f *summedField) appendTo(out []byte) []byte {
	if len(f.children) > 0 {
		separator := byte('{')
		for i := range f.children {
			out = append(gjson.AppendJSONString(append(out, separator), f.children[i].key), ':')
			out, separator = f.children[i].appendTo(out), ','
		}
		return append(out, '}')
	}
	switch {
	case f.terms < 2, !f.first.IsNumber(), math.IsInf(f.total, 0), math.IsNaN(f.total):
		return append(out, jsonedit.OneLine(string(f.first))...)
	case f.total == math.Trunc(f.total) && math.Abs(f.total) < 1<<53:
		return strconv.AppendInt(out, int64(f.total), 10)
	}
	return strconv.AppendFloat(out, f.total, 'g', 12, 64) // 12 digits hide binary rounding in costs
}
