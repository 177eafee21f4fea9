package exchange

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/apierror"
	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/internal/payload"
)

// A Body is a request's body. It is read only if something needs it, and the
// request can afterwards still send the same bytes.
type Body struct {
	// Lost is why the body can no longer be passed on, or nil.
	Lost error

	request *http.Request
	memory  *payload.Claim

	read bool
	text string
	err  error
	size int        // as sent, as far as is known
	rest *remainder // what was not read, if anything
}

// A remainder is the end of a body, which streams through.
type remainder struct {
	io.Reader
	arrived atomic.Int64 // of the whole body
	ended   atomic.Bool
}

func (r *remainder) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.arrived.Add(int64(n))
	r.ended.Store(err == io.EOF) // a wrapped EOF is a cut connection
	return n, err
}

// Text returns the whole body, decompressed.
func (b *Body) Text() (string, error) {
	if !b.read {
		b.read = true
		if b.text, b.err = b.readAll(); b.err != nil {
			b.err = apierror.BadBody(b.err)
		}
	}
	return b.text, b.err
}

func (b *Body) readAll() (string, error) {
	req := b.request
	source := cmp.Or[io.ReadCloser](req.Body, http.NoBody)
	declared := req.ContentLength
	if declared == 0 && source != http.NoBody {
		declared = -1 // as net/http reads it
	}
	buffer := payload.Buffer{Claim: b.memory.AdmitBody}
	err := buffer.Fill(source, declared)
	b.size = max(buffer.Len(), int(declared))
	if err != nil {
		if !errors.Is(err, payload.ErrTooLarge) && !errors.Is(err, payload.ErrNoMemory) {
			b.Lost = apierror.BadBody(err)
		}
		b.rest = &remainder{Reader: source}
		b.rest.arrived.Store(int64(buffer.Len()))
		req.Body = struct {
			io.Reader
			io.Closer
		}{io.MultiReader(buffer.Reader(), b.rest), source}
		return "", err
	}
	raw := buffer.String()
	source.Close()
	req.Body, req.ContentLength = nil, int64(len(raw))
	if raw != "" {
		req.Body = io.NopCloser(strings.NewReader(raw))
	}
	return payload.Decode(raw, req.Header.Get("Content-Encoding"), b.memory.AdmitBody)
}

// Loaded returns the text, if something has already read the whole of it.
func (b *Body) Loaded() (text string, ok bool) { return b.text, b.read && b.err == nil }

// Partial reports whether some of a body that was too large to hold has yet to
// arrive, and how much has.
func (b *Body) Partial() (arrived int, partial bool) {
	if b.rest == nil || b.rest.ended.Load() {
		return 0, false
	}
	return int(b.rest.arrived.Load()), true
}

// Summarize reads a body that is to be passed on. Whether it is valid is for the
// upstream to say, so it fails only if the bytes cannot be had.
func (b *Body) Summarize() (dialect.Summary, error) {
	text, err := b.Text()
	if err != nil {
		return dialect.Summary{PromptTokens: dialect.EstimateTokens(b.size)}, err
	}
	if summary, err := dialect.Summarize(text); err == nil {
		return summary, nil
	}
	// A stray byte must not send a prompt to the wrong provider.
	object := gjson.Parse(text[max(strings.IndexByte(text, '{'), 0):])
	model := object.Get("model").Str
	return dialect.Summary{
		Model:        model[:min(len(model), dialect.MaxModelName)],
		PromptTokens: dialect.EstimateTokens(len(text)),
		Background:   object.Get("background").Bool(),
	}, nil
}
