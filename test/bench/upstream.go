package main

import (
	"bytes"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/scproxy/scproxy/internal/sim"
)

// startUpstream serves plain HTTP/1.1, or TLS with HTTP/2 for the clients that have it.
func startUpstream(handler http.Handler, secure bool) *httptest.Server {
	s := httptest.NewUnstartedServer(handler)
	s.Config.ErrorLog = log.New(io.Discard, "", 0) // stopping a proxy breaks its connections
	if s.EnableHTTP2 = secure; secure {
		s.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
		s.StartTLS()
	} else {
		s.Start()
	}
	return s
}

// upstreamCertificate returns the certificate that every upstream with TLS has, as PEM.
func upstreamCertificate() string {
	s := startUpstream(nil, true)
	defer s.Close()
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
}

// reply returns one of the call's possible replies. Prose differs in wording and agrees on
// the answer. JSON and tool calls differ in one value in a hundred, so their fields decide.
func (c call) reply(variant int) sim.Reply {
	value := func(i int) int {
		if i%100 == variant {
			return -i
		}
		return 7 * i
	}
	reply := sim.Reply{Pieces: c.Deltas}
	switch {
	case c.Fields > 0:
		var records []string
		for i := 1; i <= c.Fields/4; i++ {
			records = append(records, fmt.Sprintf(`{"sku":"A-%d","name":"Part number %d","qty":%d,"taxed":%t}`, i, i, value(i), i%3 == 0))
		}
		reply.Text = `{"items":[` + strings.Join(records, ",") + "]}"
	case c.Tools > 0:
		for i := 1; i <= c.Tools; i++ {
			arguments := fmt.Sprintf(`{"path":"src/file%d.go","line":%d,"dry_run":false}`, i, value(i))
			reply.Tools = append(reply.Tools, sim.ToolCall{Name: fmt.Sprint("tool_", i%10), Arguments: arguments})
		}
	default:
		var text strings.Builder
		for step := range max(12, c.Deltas/16) {
			fmt.Fprintf(&text, "Step %d takes %d from what is left of the batch, which gives %d so far. ", step, variant+step, 900-step*variant)
		}
		reply.Text = text.String() + "<answer>1,234</answer>"
	}
	return reply
}

// render has the simulated model write a reply in the call's format, with an id that ends in "sim0".
func (c call) render(reply sim.Reply) []byte {
	c.Prompt = 0
	w := httptest.NewRecorder()
	sim.New(sim.Cycle(reply)).ServeHTTP(w, c.request("http://model.invalid", c.body()))
	return w.Body.Bytes()
}

// withID gives a rendered reply, or a part of one, an id of its own. The proxy counts replies with one id and text only once.
func withID(rendered []byte, id int64) []byte {
	return bytes.ReplaceAll(rendered, []byte(`sim0"`), []byte("sim"+strconv.FormatInt(id, 10)+`"`))
}

// canned returns a handler that answers at once, with replies that were rendered beforehand.
func (c call) canned() http.Handler {
	const variants = 11
	replies := make([][][]byte, variants)
	for i := range replies {
		replies[i] = bytes.SplitAfter(c.render(c.reply(i)), []byte("\n\n"))
	}
	var calls atomic.Int64
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method == http.MethodDelete {
			return
		}
		_, _ = io.Copy(io.Discard, req.Body)
		id := calls.Add(1)
		if c.Deltas == 0 {
			body := withID(replies[id%variants][0], id)
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Content-Length", strconv.Itoa(len(body)))
			_, _ = w.Write(body)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range replies[id%variants] {
			_, _ = w.Write(withID(event, id))
			_ = http.NewResponseController(w).Flush()
		}
	})
}
