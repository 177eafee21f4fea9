package edge

import (
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"
)

// sdkRequest has the headers of an SDK's call and a prompt of 1 KB.
func sdkRequest() string {
	return strings.Replace(post("/v1/responses", strings.Repeat("p", 1024)), "Host: x\r\n",
		"host: x\r\nconnection: keep-alive\r\naccept: application/json\r\naccept-encoding: gzip, deflate\r\n"+
			"authorization: Bearer "+strings.Repeat("k", 160)+"\r\ncontent-type: application/json\r\n"+
			"user-agent: OpenAI/JS\r\nx-stainless-lang: js\r\nx-stainless-os: Linux\r\nx-stainless-retry-count: 0\r\n", 1)
}

// BenchmarkExchange times a call over loopback. Neither the client nor the
// handler allocates, so the allocations are the server's.
func BenchmarkExchange(b *testing.B) {
	text := strings.Repeat("r", 1600)
	var content strings.Reader
	response := streamed(io.NopCloser(&content), int64(len(text))) //nolint:bodyclose // the server closes it
	response.Header = http.Header{"Content-Type": {"application/json"}, "X-Request-Id": {"req_1"}}
	c := serve(b, func(*http.Request) (*http.Response, error) {
		content.Reset(text)
		return response, nil
	}, Options{}).dial(b)
	must(b, c.SetDeadline(time.Time{}))

	request, buffer := []byte(sdkRequest()), make([]byte, 4096)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := c.Write(request); err != nil {
			b.Fatal(err)
		}
		if n, err := c.Read(buffer); n < len(text) {
			b.Fatal(n, err)
		}
	}
}

// BenchmarkHeldRequest reports the heap and stack of a request that is waiting
// for its handler. The figure includes the client's socket.
func BenchmarkHeldRequest(b *testing.B) {
	const held = 400
	inUse := func() float64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&m)
		return float64(m.HeapAlloc + m.StackInuse)
	}
	most := 0.0
	for b.Loop() {
		requests := make(chan *http.Request)
		s, before := serve(b, hold(requests), Options{}), inUse()
		var clients []net.Conn
		for range held {
			c, err := net.Dial("tcp", s.address)
			must(b, err)
			_, err = io.WriteString(c, sdkRequest())
			must(b, err)
			clients = append(clients, c)
			<-requests
		}
		s.awaitReadAhead(b)
		most = max(most, (inUse()-before)/held)
		for _, c := range clients {
			c.Close()
		}
		must(b, s.Shutdown(b.Context()))
	}
	b.ReportMetric(most, "B/request")
}
