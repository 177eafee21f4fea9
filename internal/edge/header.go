package edge

import (
	"errors"
	"maps"
	"net/http"
	"net/textproto"
	"slices"
	"strings"

	"github.com/valyala/fasthttp"
	"golang.org/x/net/http/httpguts"
)

func isHopByHop(name string) bool {
	switch name {
	case "Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Proxy-Connection",
		"Te", "Trailer", "Transfer-Encoding", "Upgrade":
		return true
	}
	return false
}

var errField = errors.New("edge: a header is folded or has a space in its name")

// parseHeader splits header lines that fasthttp has validated. It refuses folded
// lines and spaces in names, which fasthttp allows and servers read in different ways.
func parseHeader(lines string) (http.Header, error) {
	count := strings.Count(lines, "\n")
	header, values := make(http.Header, count), make([]string, 0, count)
	for line := range strings.Lines(lines) {
		if line == "\r\n" || line == "\n" {
			break
		}
		name, value, ok := strings.Cut(line, ":")
		if !ok || line[0] == '\t' || strings.Contains(name, " ") {
			return nil, errField
		}
		switch name, value = http.CanonicalHeaderKey(name), textproto.TrimString(value); {
		case name == "Host", name == "Content-Length", name == "Expect":
		case header[name] == nil: // most names come once, and share one array
			values = append(values, value)
			header[name] = slices.Clip(values[len(values)-1:])
		default:
			header[name] = append(header[name], value)
		}
	}
	return header, nil
}

// keepEndToEnd removes a request's hop-by-hop headers, except those that ask for an upgrade.
func keepEndToEnd(header http.Header, mayUpgrade bool) {
	connection, protocols := header["Connection"], header["Upgrade"]
	for _, list := range connection {
		for name := range strings.SplitSeq(list, ",") {
			header.Del(textproto.TrimString(name))
		}
	}
	maps.DeleteFunc(header, func(name string, _ []string) bool { return isHopByHop(name) })
	// Some clients offer h2c on every call. If the upstream accepted, their later
	// requests would pass through the tunnel without a vote or a budget.
	if mayUpgrade && len(protocols) > 0 && httpguts.HeaderValuesContainsToken(connection, "upgrade") && !httpguts.HeaderValuesContainsToken(protocols, "h2c") {
		header["Connection"], header["Upgrade"] = []string{"Upgrade"}, protocols
	}
}

// copyHeader copies a response's end-to-end headers. It leaves from unchanged,
// since the handler may share it between responses.
func copyHeader(to *fasthttp.ResponseHeader, from http.Header) {
	to.DisableNormalizing() // net/http has done that
	connection := from["Connection"]
	for name, values := range from {
		switch {
		case isHopByHop(name) || httpguts.HeaderValuesContainsToken(connection, name):
		case name == "Content-Encoding": // fasthttp would keep only the last
			to.Set(name, strings.Join(values, ", "))
		default:
			for _, value := range values {
				to.Add(name, value)
			}
		}
	}
}
