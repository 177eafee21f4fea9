package chat_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/scproxy/scproxy/internal/dialect/chat"
)

func TestAskForUsage(t *testing.T) {
	for body, want := range map[string]string{
		`{ "a":1, "a":2, "stream":true }`:                          `{ "a":1, "a":2, "stream":true,"stream_options":{"include_usage":true} }`,
		`{"stream":true,"stream_options":{"include_usage":false}}`: `{"stream":true,"stream_options":{"include_usage":true}}`,
		`{"stream":true,"stream_options":{"include_usage":true}}`:  "",
		`{"stream":true,"stream_options":7}`:                       "",
		`{"stream":false}`:                                         "",
		`{"stream":true`:                                           "",
	} {
		if got, ok := (chat.Dialect{}).AskForUsage(body); got.String() != want || ok != (want != "") {
			t.Errorf("%s: got %q and %v", body, got, ok)
		}
	}
}

func hideUsage(t *testing.T, source io.Reader) string {
	t.Helper()
	got, err := io.ReadAll(chat.Dialect{}.HideUsage(source))
	if err != nil {
		t.Fatal(err)
	}
	return string(got)
}

func event(data string) string { return "data: " + data + "\n\n" }

func TestHideUsage(t *testing.T) {
	const unchanged = "unchanged"
	for stream, want := range map[string]string{
		event(`{"choices":[{}],"usage":null,"pad":"x"}`):                     event(`{"choices":[{}],"pad":"x"}`),
		event(`{"choices": [{}], "usage": null}`):                            event(`{"choices": [{}]}`),
		event(`{"id":"a","usage":null,"choices":[{}]}`):                      unchanged,
		event(`{"choices":[],"usage":{"a":1}}`) + event("[DONE]"):            event("[DONE]"),
		"data: {\"usage\":{}}\r\n\r\n: hi\r\n\r\ndata: {":                    ": hi\r\n\r\ndata: {",
		event(`{"choices":[{}],"usage":{"a":1}}`):                            unchanged,
		event(`{"error":{"message":"m"},"usage":{"a":1}}`):                   unchanged,
		event(`{"choices":[{"text":"],\"usage\":null"}]}`):                   unchanged,
		event(`{"choices":[],"x":{"a":1,"usage":null}}`):                     unchanged,
		event(`{"choices":[{"text":"` + strings.Repeat("x", 1<<17) + `"}]}`): unchanged,
	} {
		if want == unchanged {
			want = stream
		}
		for _, source := range []io.Reader{strings.NewReader(stream), iotest.OneByteReader(strings.NewReader(stream))} {
			if got := hideUsage(t, source); got != want {
				t.Errorf("%.80q: got %.80q", stream, got)
			}
		}
	}
}

func TestHideUsagePassesEachEventOnBeforeReadingMore(t *testing.T) {
	first, cut := event(`{"choices":[{}]}`), errors.New("cut")
	filter := chat.Dialect{}.HideUsage(io.MultiReader(strings.NewReader(first+"data"), iotest.ErrReader(cut)))
	p := make([]byte, 100)
	if n, err := filter.Read(p); string(p[:n]) != first || err != nil {
		t.Fatalf("got %q and %v", p[:n], err)
	}
	if n, err := filter.Read(p); string(p[:n]) != "data" || !errors.Is(err, cut) {
		t.Fatalf("got %q and %v", p[:n], err)
	}
}

func FuzzHideUsage(f *testing.F) {
	f.Add(event(`{"choices":[{}],"usage":null}`) + event(`{"usage":{}}`))
	f.Fuzz(func(t *testing.T, stream string) {
		got := hideUsage(t, strings.NewReader(stream))
		if slow := hideUsage(t, iotest.OneByteReader(strings.NewReader(stream))); slow != got && len(stream) < 64<<10 {
			t.Fatalf("got %q at once, and %q byte by byte", got, slow)
		}
		if !strings.Contains(stream, "usage") && got != stream {
			t.Fatalf("got %q", got)
		}
	})
}
