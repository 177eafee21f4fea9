package upstream

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/transform"

	"github.com/scproxy/scproxy/internal/payload"
)

// hiddenKey takes the place of a held key that an upstream has quoted.
const hiddenKey = "[the proxy's key]"

var errLongError = errors.New("the upstream's error is over 1 MiB, too long to check for the proxy's key")

// Where clients put a key, or name the account that it is to be used for.
var (
	credentialHeaders = []string{
		"Authorization", "Api-Key", "X-Api-Key", "X-Goog-Api-Key", "Ocp-Apim-Subscription-Key", "Cookie",
		"Openai-Organization", "Openai-Project", "Anthropic-Workspace-Id", "Anthropic-User-Profile-Id",
	}
	credentialParameters = []string{"key", "api-key", "api_key", "subscription-key"}
	// A browser cannot set a WebSocket's headers, so it offers these as subprotocols.
	credentialProtocols = []string{"openai-insecure-api-key", "openai-organization", "openai-project"}
)

func removeCredentials(req *http.Request) {
	for _, name := range credentialHeaders {
		delete(req.Header, name)
	}
	req.URL.RawQuery = without(req.URL.RawQuery, func(name string) bool { return slices.Contains(credentialParameters, name) })

	const protocols = "Sec-Websocket-Protocol"
	if req.Header[protocols] == nil {
		return
	}
	offered := slices.DeleteFunc(strings.Split(strings.Join(req.Header[protocols], ","), ","), func(protocol string) bool {
		kind, _, _ := strings.Cut(strings.TrimSpace(protocol), ".")
		return slices.Contains(credentialProtocols, kind)
	})
	if delete(req.Header, protocols); len(offered) > 0 {
		req.Header.Set(protocols, strings.TrimSpace(strings.Join(offered, ",")))
	}
}

// hideKey removes a held key from an error or a redirect, since some servers quote it.
func hideKey(resp *http.Response, key string) error {
	for _, values := range resp.Header {
		for i, value := range values {
			values[i] = strings.ReplaceAll(value, key, hiddenKey)
		}
	}
	if resp.Body == http.NoBody {
		return nil
	}
	defer resp.Body.Close()
	left := 1 << 20
	claim := func(size int) error {
		if left -= size; left < 0 {
			return errLongError
		}
		return nil
	}
	body, err := payload.Read(resp.Body, resp.ContentLength, claim)
	if err != nil {
		return err
	}
	text, err := payload.Decode(body, resp.Header.Get("Content-Encoding"), claim)
	if err != nil {
		return err
	}
	if strings.Contains(text, key) {
		body = strings.ReplaceAll(text, key, hiddenKey)
		resp.Header.Del("Content-Encoding")
		resp.Header.Set("Content-Length", strconv.Itoa(len(body)))
	}
	resp.Body, resp.ContentLength = io.NopCloser(strings.NewReader(body)), int64(len(body))
	return nil
}

type keyMaskingBody struct {
	io.Reader
	io.Closer
}

// A keyMask overwrites a held key in a stream, where an error can follow a 200.
// It holds back only bytes that could be the start of the key.
type keyMask struct {
	transform.NopResetter
	key []byte
}

func (m keyMask) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	n := copy(dst, src)
	for at := 0; ; at += len(m.key) {
		found := bytes.Index(dst[at:n], m.key)
		if found < 0 {
			break
		}
		at += found
		copy(dst[at:], bytes.Repeat([]byte("*"), len(m.key)))
	}
	if n < len(src) {
		err = transform.ErrShortDst
	} else if atEOF {
		return n, n, nil
	}
	for keep := min(len(m.key)-1, n); keep > 0; keep-- {
		if bytes.HasSuffix(dst[:n], m.key[:keep]) {
			return n - keep, n - keep, cmp.Or(err, transform.ErrShortSrc)
		}
	}
	return n, n, err
}
