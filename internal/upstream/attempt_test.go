package upstream

import (
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/dialect/registry"
	"github.com/scproxy/scproxy/internal/payload"
)

func TestWhatIsRetriedAndWhatIsBilled(t *testing.T) {
	chat, err := dialect.Parse(registry.For("/chat/completions", nil), `{"stream":true}`)
	if err != nil {
		t.Fatal(err)
	}
	failed := func(status int, body string, header ...string) Attempt {
		a := Attempt{Status: status, Body: body, Sent: true, Header: http.Header{}}
		if len(header) > 0 {
			a.Header.Set(header[0], header[1])
		}
		return a
	}
	stream := func(body string) Attempt { return Attempt{Status: http.StatusOK, Sent: true, Reply: chat.Read(body)} }
	const begun = `data: {"choices":[{"delta":{"content":"So"}}]}` + "\n\n"
	for name, c := range map[string]struct {
		attempt         Attempt
		retried, billed bool
	}{
		"never sent":            {Attempt{Err: io.EOF}, true, false},
		"dropped":               {Attempt{Err: io.EOF, Sent: true}, true, true},
		"too large":             {Attempt{Err: payload.ErrTooLarge, Sent: true, Status: 200, Reply: chat.Read(begun)}, false, true},
		"bad request":           {failed(400, `{}`), false, false},
		"bad gateway":           {failed(502, `<html>`), true, false},
		"told not to":           {failed(500, `{}`, "X-Should-Retry", "false"), false, false},
		"rate limit":            {failed(429, `{"error":{"code":"rate_limit_exceeded"}}`, "Retry-After", "60"), true, false},
		"long wait":             {failed(429, `{}`, "Retry-After", "61"), false, false},
		"quota":                 {failed(429, `{"error":{"type":"insufficient_quota"}}`), false, false},
		"spend limit":           {failed(429, `{"error":{"code":"project_spend_limit_exceeded"}}`), false, false},
		"can never fit":         {failed(429, `{"error":{"message":"Request too large for gpt-4o"}}`), false, false},
		"cut stream":            {stream(begun), true, true},
		"rate limit in a 200":   {stream(`data: {"error":{"code":"rate_limit_exceeded"}}`), true, false},
		"server error midway":   {stream(begun + `data: {"error":{"code":503}}`), true, true},
		"caller's error midway": {stream(begun + `data: {"error":{"code":400}}`), false, true},
		"finished":              {stream(begun + "data: [DONE]\n\n"), false, true},
	} {
		if retried, billed := c.attempt.temporary(), c.attempt.Billable(); retried != c.retried || billed != c.billed {
			t.Errorf("%s: retried %v, billed %v", name, retried, billed)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range []struct {
			seconds, milliseconds string
			want                  time.Duration
		}{
			{"", "", 0}, {"2", "", 2 * time.Second}, {"0.5", "", 500 * time.Millisecond}, {"1", "0", time.Second},
			{"", "250", 250 * time.Millisecond}, {"-3", "NaN", 0}, {"soon", "", 0},
			{time.Now().Add(time.Minute).UTC().Format(http.TimeFormat), "", time.Minute},
		} {
			if got := (&Attempt{Header: http.Header{"Retry-After": {c.seconds}, "Retry-After-Ms": {c.milliseconds}}}).retryAfter(); got != c.want {
				t.Errorf("%+v: got %v", c, got)
			}
		}
	})
}

func FuzzDuration(f *testing.F) {
	for _, seed := range []string{"6m0s", "17.3999s", "1e400", "Inf", "-1", "9999999999999"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if d := dialect.ParseWait(text, time.Second); d < 0 || d > 366*24*time.Hour {
			t.Errorf("%q: got %v", text, d)
		}
	})
}
