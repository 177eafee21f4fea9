package jsonedit

import (
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/scproxy/scproxy/internal/seeded"
)

func TestEditAgreesWithEncodingJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source := jsonObject(t, 2)
		o, err := Parse(source)
		same(t, err, nil)
		same(t, o.Edit().String(), source)

		var changes []Change
		for _, name := range rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", "new"}), 0, 5).Draw(t, "names") {
			changes = append(changes, rapid.SampledFrom([]Change{Remove(name), Set(name, "true")}).Draw(t, "change"))
		}
		want := decode(t, source)
		for _, c := range slices.Backward(changes) {
			if want[c.Name] = true; c.Value == nil {
				delete(want, c.Name)
			}
		}
		same(t, decode(t, o.Edit(changes...).String()), want)
	})
}

func TestGetAgreesWithEncodingJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source := Value(TrimStart(jsonObject(t, 2)))
		for name, want := range decode(t, string(source)) {
			got := source.Get(name)
			same(t, Index(source).Get(name), got)
			same(t, decode(t, `{"v":`+string(got)+"}")["v"], want)
			text, _ := want.(string)
			same(t, got.Text(), text)
		}
	})
}

func TestBodyReadsAsItsPieces(t *testing.T) {
	for _, body := range []Body{nil, {"a"}, {"a", "", "bc"}, {"<", strings.Repeat("x", joinBelow), ">"}} {
		got, err := io.ReadAll(body.Reader())
		same(t, err, nil)
		same(t, string(got), strings.Join(body, ""))
		same(t, body.Len(), len(got))
	}
}

// tester is what *testing.T and *rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func same[T any](t tester, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("\n got %+v\nwant %+v", got, want)
	}
}

// decode reads an object as encoding/json does.
func decode(t tester, text string) (members map[string]any) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&members); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		t.Fatalf("more follows the object in %s", text)
	}
	return members
}

// anyText favours the characters that matter to JSON and to event streams.
var anyText = rapid.OneOf(rapid.String(), rapid.StringOf(rapid.SampledFrom([]rune("\"\\{}[]:,\r\n aé😀"))))

// jsonObject draws an object with free spacing, and repeated and escaped keys.
func jsonObject(t *rapid.T, depth int) string {
	space := func() string { return rapid.SampledFrom([]string{"", "", " ", "\r\n\t"}).Draw(t, "space") }
	var members []string
	for range rapid.IntRange(0, 5).Draw(t, "members") {
		key := rapid.SampledFrom([]string{`"a"`, `"b"`, `"c"`, `"\u0061"`, `""`, `"\"\\"`}).Draw(t, "key")
		v := rapid.SampledFrom([]string{"null", "true", "-1.5e3", `[ 1,{"a":"]"}]`, "text", "object"}).Draw(t, "value")
		if v == "object" && depth > 0 {
			v = jsonObject(t, depth-1)
		} else if v == "object" || v == "text" {
			v = Quote(anyText.Draw(t, "text"))
		}
		members = append(members, space()+key+space()+":"+space()+v+space())
	}
	return space() + "{" + strings.Join(members, ",") + space() + "}" + space()
}
