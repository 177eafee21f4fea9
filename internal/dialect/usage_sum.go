package dialect

import (
	"cmp"
	"math"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

// SumUsage adds up the numbers in the usages and in the objects nested in them,
// under any name. Other values, arrays included, and the order of members, come
// from the first to have them. The sum is on one line.
func SumUsage(usages ...Usage) Usage {
	values := make([]jsonedit.Value, len(usages))
	for i, u := range usages {
		values[i] = jsonedit.Value(u)
	}
	return Usage(appendSum(nil, values, 0))
}

// maxUsageDepth bounds how often a usage is scanned. Objects below it count as
// other values.
const maxUsageDepth = 8

// appendSum appends the sum of the values that one member has in several usages.
func appendSum(out []byte, values []jsonedit.Value, depth int) []byte {
	var first jsonedit.Value // that is not null, if there is one
	total, terms := 0.0, 0
	for _, v := range values {
		if first.IsNull() {
			first = cmp.Or(v, first)
		}
		if n, ok := v.Number(); ok {
			total, terms = total+n, terms+1
		}
	}
	if first.IsObject() && depth < maxUsageDepth {
		if names, members := groupMembers(values); len(names) > 0 {
			separator := byte('{')
			for _, name := range names {
				out = append(gjson.AppendJSONString(append(out, separator), name), ':')
				out, separator = appendSum(out, members[name], depth+1), ','
			}
			return append(out, '}')
		}
	}
	switch {
	case terms < 2, !first.IsNumber(), math.IsInf(total, 0), math.IsNaN(total):
		return append(out, jsonedit.OneLine(string(first))...)
	case total == math.Trunc(total) && math.Abs(total) < 1<<53:
		return strconv.AppendInt(out, int64(total), 10)
	}
	return strconv.AppendFloat(out, total, 'g', 12, 64) // 12 digits hide binary rounding in costs
}

// groupMembers returns the names in the objects, in order, and the values of each.
func groupMembers(objects []jsonedit.Value) (names []string, members map[string][]jsonedit.Value) {
	members = map[string][]jsonedit.Value{}
	for _, object := range objects {
		for name, v := range object.Members() {
			if members[name] == nil {
				if len(names) == jsonedit.MaxMembers {
					continue
				}
				names, members[name] = append(names, name), make([]jsonedit.Value, 0, len(objects))
			}
			members[name] = append(members[name], v)
		}
	}
	return names, members
}
