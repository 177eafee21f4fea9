package observe

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/scproxy/scproxy/internal/verdict"
)

// writeLog writes r's log line. It calls the handler directly because a
// slog.Logger would look up the caller and read the clock on every request.
func writeLog(h slog.Handler, message string, r *Record) {
	ctx, level := context.Background(), slog.LevelInfo
	if r.Status >= http.StatusInternalServerError {
		level = slog.LevelWarn
	}
	if !h.Enabled(ctx, level) {
		return
	}
	line := slog.NewRecord(r.Start.Add(r.Duration), level, message, 0)
	line.AddAttrs(make(fields, 0, 36).request(r).cost(r).vote(r)...)
	_ = h.Handle(ctx, line) // a failure to log cannot be logged
}

// fields builds a log line, leaving out what is empty.
type fields []slog.Attr

func (f fields) request(r *Record) fields {
	f = f.text("method", truncate(r.Method, maxName)).text("path", truncate(r.Path, maxText))
	// Whole microseconds, because slog sends floats through encoding/json.
	f = append(f, slog.Int("status", r.Status), slog.Int64("duration_us", r.Duration.Microseconds()))
	return f.text("tenant", r.Tenant).
		text("caller", r.Caller).
		text("upstream", truncate(r.Upstream, maxText)).
		text("model", truncate(r.Model, maxName)).
		count("waited_us", r.wait().Microseconds()).
		count("input_tokens", r.InputTokens).
		count("output_tokens", r.OutputTokens).
		text("code", r.Code).
		text("error", describe(r.Cause))
}

func (f fields) cost(r *Record) fields {
	switch {
	case r.Priced:
		return append(f, slog.Float64("cost", dollars(r.Cost)))
	case r.Cost > 0:
		return append(f, slog.Float64("partial_cost", dollars(r.Cost)))
	}
	return f
}

func (f fields) vote(r *Record) fields {
	v := &r.Vote
	f = f.text("vote_id", v.ID).text("mode", v.Mode).text("outcome", v.Outcome).text("adjusted", truncate(v.Adjusted, maxText))
	if !r.voted() {
		return f
	}
	if r.counted() {
		f = append(f, slog.Float64("agreement", v.Agreement))
	}
	if r.decided() {
		f = append(f, slog.Bool("tie", v.Tie), slog.Bool("overruled", v.Overruled))
	}
	return f.text("votes", verdict.JoinVotes(v.Votes)).
		count("disputed", int64(v.Disputed)).
		count("asked", int64(v.Asked)).
		count("used", int64(v.Used)).
		count("samples", int64(v.Samples)).
		count("failed", int64(v.Failed)).
		count("cancelled", int64(v.Cancelled)).
		count("retries", int64(v.Retries)).
		text("stopped", v.Stopped)
}

func (f fields) text(key, value string) fields {
	if value == "" {
		return f
	}
	return append(f, slog.String(key, value))
}

func (f fields) count(key string, value int64) fields {
	if value == 0 {
		return f
	}
	return append(f, slog.Int64(key, value))
}

// describe returns err's text without the URL that net/http quotes, whose
// query may carry a key.
func describe(err error) string {
	if err == nil {
		return ""
	}
	text := err.Error()
	if u, ok := errors.AsType[*url.Error](err); ok {
		text = strings.ReplaceAll(text, " "+strconv.Quote(u.URL), "")
	}
	return truncate(text, maxText)
}
