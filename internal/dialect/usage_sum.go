package dialect

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

// SumUsage adds up the numbers in the usages and in the objects nested in them,
// under any name. Other values, arrays included, and the order of members, come
// from the first to have them. The sum is on one line.
func SumUsage(usages ...Usage) Usage {
	sum := usageSum{members: make([]usageSum, 0, 8)}
	for _, u := range usages {
		sum.add(jsonedit.Value(u), 0)
	}
	return Usage(sum.appendTo(make([]byte, 0, 2*len(sum.first))))
}

// These bound the work on one usage. Deeper objects count as other values, and
// further members are left out.
const (
	maxUsageDepth   = 8
	maxUsageMembers = 100
)

// A usageSum is the sum of the values that one member has in several usages.
type usageSum struct {
	name    string
	first   jsonedit.Value // that is not null, if there is one
	total   float64
	terms   int
	members []usageSum
}

func (s *usageSum) add(v jsonedit.Value, depth int) {
	if s.first.IsNull() {
		s.first = cmp.Or(v, s.first)
	}
	if n, ok := v.Number(); ok {
		s.total, s.terms = s.total+n, s.terms+1
	}
	if !s.first.IsObject() || depth == maxUsageDepth {
		return
	}
	for name, member := range v.Members() {
		at := slices.IndexFunc(s.members, func(m usageSum) bool { return m.name == name })
		if at < 0 && len(s.members) < maxUsageMembers {
			at, s.members = len(s.members), append(s.members, usageSum{name: name})
		}
		if at >= 0 {
			s.members[at].add(member, depth+1)
		}
	}
}

func (s *usageSum) appendTo(out []byte) []byte {
	switch {
	case len(s.members) > 0:
		separator := byte('{')
		for i := range s.members {
			m := &s.members[i]
			out = append(gjson.AppendJSONString(append(out, separator), m.name), ':')
			out, separator = m.appendTo(out), ','
		}
		return append(out, '}')
	case s.terms < 2, !s.first.IsNumber(), math.IsInf(s.total, 0), math.IsNaN(s.total):
		return append(out, jsonedit.OneLine(string(s.first))...)
	case s.total == math.Trunc(s.total) && math.Abs(s.total) < 1<<53:
		return strconv.AppendInt(out, int64(s.total), 10)
	}
	return strconv.AppendFloat(out, s.total, 'g', 12, 64) // 12 digits hide binary rounding in costs
}
