package dialect_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/chat"
	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
	"github.com/scproxy/scproxy/internal/dialect/messages"
	"github.com/scproxy/scproxy/internal/dialect/responses"
	_ "github.com/scproxy/scproxy/internal/seeded"
)

const endOfStream = "[DONE]"

var (
	chatAPI      dialect.Dialect = chat.Dialect{}
	responsesAPI dialect.Dialect = responses.Dialect{}
	messagesAPI  dialect.Dialect = messages.Dialect{}

	allAPIs = []dialect.Dialect{responsesAPI, chatAPI, messagesAPI}
)

// tester is what *testing.T and *rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func mustParse(t tester, d dialect.Dialect, body string) *dialect.Request {
	t.Helper()
	r, err := dialect.Parse(d, body)
	if err != nil {
		t.Fatalf("Parse(%.200s): %v", body, err)
	}
	return r
}

func same[T any](t tester, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("\n got %+v\nwant %+v", got, want)
	}
}

// mentions checks that err has the text, or is nil if that is empty.
func mentions(t tester, err error, text string) {
	t.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want %q", err, text)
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

// stream makes an event of each piece of data.
func stream(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

func delta(index int, delta string) string {
	return fmt.Sprintf(`{"choices":[{"index":%d,"delta":%s}]}`, index, delta)
}

func stop(index int, reason string) string {
	return fmt.Sprintf(`{"choices":[{"index":%d,"delta":{},"finish_reason":%q}]}`, index, reason)
}

func completed(message, reason string) string {
	return fmt.Sprintf(`{"choices":[{"index":0,"message":%s,"finish_reason":%q}]}`, message, reason)
}

func message(text string) string {
	return `{"type":"message","content":[{"type":"output_text","text":` + jsonedit.Quote(text) + `}]}`
}

func response(items ...string) string {
	return `{"status":"completed","output":[` + strings.Join(items, ",") + `]}`
}

func terminal(kind, response string) string {
	return "event: response." + kind + "\n" + stream(`{"type":"response.`+kind+`","response":`+response+`}`)
}

// A sample is a [dialect.Sample] with methods to build one.
type sample dialect.Sample

func says(text string) sample { return sample{Reply: extract.Reply{Text: text}} }

// calls makes a sample from names and arguments, in turn.
func calls(pairs ...string) (s sample) {
	for i := 0; i < len(pairs); i += 2 {
		s.Calls = append(s.Calls, extract.Call{Name: pairs[i], Arguments: pairs[i+1]})
	}
	return s
}

func (s sample) ended(e dialect.Ending) sample { s.Ending = e; return s }

func (s sample) after(reasoning string) sample { s.Reasoning = reasoning; return s }

func (s sample) custom() sample { s.Calls[0].Custom = true; return s }

func samplesOf(reply *dialect.Reply) (samples []sample) {
	for _, s := range reply.Samples {
		samples = append(samples, sample(s))
	}
	return samples
}

// allocated returns how many bytes run allocates.
func allocated(run func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

type readCase struct {
	name, body string
	want       sample
}

func testReads(t *testing.T, d dialect.Dialect, cases []readCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			reply := mustParse(t, d, "{}").Read(c.body)
			mentions(t, reply.Err, "")
			same(t, samplesOf(reply), []sample{c.want})
		})
	}
}

// anyText favours the characters that matter to JSON and to event streams.
var anyText = rapid.OneOf(rapid.String(), rapid.StringOf(rapid.SampledFrom([]rune("\"\\{}[]:,\r\n aé😀"))))
