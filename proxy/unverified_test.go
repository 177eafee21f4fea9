package proxy_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/internal/sim"
	"github.com/scproxy/scproxy/proxy"
)

// A keyChecker is an upstream that answers each call with a status, after a delay,
// and the budgeted server in front of it.
type keyChecker struct {
	*proxy.Proxy
	t      *testing.T
	status int
	delay  time.Duration
}

func withKeyChecker(t *testing.T, toml string, test func(*testing.T, *keyChecker)) {
	synctest.Test(t, func(t *testing.T) {
		limits := "samples = 100\ntokens = 10000"
		test(t, &keyChecker{Proxy: newLibrary(t, monthly(limits, "scope = 'total'")+monthly(limits)+toml), t: t})
	})
}

func (k *keyChecker) RoundTrip(req *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return nil, err
	}
	select {
	case <-req.Context().Done():
		return nil, req.Context().Err()
	case <-time.After(k.delay):
	}
	reply := sim.Answer("4")
	if k.status != http.StatusOK {
		reply = sim.Error(k.status, "no", "No.")
	}
	w := httptest.NewRecorder()
	sim.New(sim.Cycle(reply)).ServeHTTP(w, httptest.NewRequestWithContext(k.t.Context(), req.Method, req.URL.Path, strings.NewReader(string(body))))
	return w.Result(), nil
}

// callAndLeave makes a call that its client leaves after a while, and returns its status and how long it ran.
func (k *keyChecker) callAndLeave(key, vote string, stay time.Duration) (status int, took time.Duration) {
	ctx, leave := context.WithCancel(k.t.Context())
	defer leave()
	defer time.AfterFunc(stay, leave).Stop()
	req := newPost(k.t, "http://model.test"+chatPath, vote).WithContext(ctx)
	req.Body, req.ContentLength = io.NopCloser(strings.NewReader(chatBody)), int64(len(chatBody))
	req.Header.Set("Authorization", "Bearer "+key)
	start := time.Now()
	if resp, err := k.AsServer(k).RoundTrip(req); err == nil {
		resp.Body.Close()
		status = resp.StatusCode
	}
	return status, time.Since(start).Round(time.Millisecond)
}

// spent returns what each budget has spent, the total's first and of those the fullest.
func (k *keyChecker) spent() string {
	req, w := httptest.NewRequestWithContext(k.t.Context(), http.MethodGet, "http://127.0.0.1/budgets", nil), httptest.NewRecorder()
	req.RemoteAddr = "127.0.0.1:1"
	k.Admin().ServeHTTP(w, req)
	return gjson.Get(w.Body.String(), "budgets.#.spent").Raw
}

const moment = 100 * time.Millisecond

func TestARejectedCallIsFreeThoughItsClientLeftFirst(t *testing.T) {
	withKeyChecker(t, "", func(t *testing.T, k *keyChecker) {
		k.delay = 5 * moment
		for _, k.status = range []int{401, 403, 404} {
			for _, vote := range []string{"5", "5; mode=fast", "auto", `4; models="a,b"`, "off"} {
				k.callAndLeave("made-up", vote, moment)
				same(t, vote, k.spent(), "[0,0]")
			}
		}
	})
}

func TestLeavingEarlyBuysARealKeyNothing(t *testing.T) {
	withKeyChecker(t, "", func(t *testing.T, k *keyChecker) {
		for i, c := range []struct {
			why                string
			idle, delay, lasts time.Duration
		}{
			{"a new key's calls get a grace period", 0, time.Hour, 750 * time.Millisecond},
			{"which their status line ends", 0, 5 * moment, 5 * moment},
			{"an accepted key's need none", 0, time.Hour, moment},
			{"until it may have been revoked", 6 * time.Minute, time.Hour, 750 * time.Millisecond},
		} {
			time.Sleep(c.idle)
			k.status, k.delay = http.StatusOK, c.delay
			_, took := k.callAndLeave("real", "5", moment)
			same(t, c.why, took, c.lasts)
			same(t, "samples spent", gjson.Get(k.spent(), "0").Int(), int64(5*(i+1)))
		}
	})
}

func TestTheAuthGraceDelaysNothingElse(t *testing.T) {
	withKeyChecker(t, "[vote]\ntimeout = '1s'", func(t *testing.T, k *keyChecker) {
		k.delay = time.Hour
		status, took := k.callAndLeave("new", "3", forever)
		same(t, "a timeout's status", status, http.StatusGatewayTimeout)
		same(t, "a timeout", took, time.Second)
		_, took = k.callAndLeave("new", "off", time.Minute)
		same(t, "a client that leaves late", took, time.Minute)
	})
	withKeyChecker(t, tenantTOML("known"), func(t *testing.T, k *keyChecker) {
		k.delay = time.Hour
		_, took := k.callAndLeave("key-known", "3", moment)
		same(t, "a tenant that leaves", took, moment)
	})
}

func TestAnUploadIsNotChargedOnItsClientsWord(t *testing.T) {
	withKeyChecker(t, "", func(t *testing.T, k *keyChecker) {
		req := newPost(t, "http://model.test"+chatPath, "off")
		req.Body, req.ContentLength = io.NopCloser(iotest.ErrReader(io.ErrUnexpectedEOF)), 1<<40
		if resp, err := k.AsServer(k).RoundTrip(req); err == nil {
			resp.Body.Close()
			t.Fatalf("a cut upload got a %s", resp.Status)
		}
		same(t, "spent", k.spent(), "[0,0]")
	})
}

func TestAnUnfinishedUploadThatIsAnsweredPaysForWhatArrived(t *testing.T) {
	withKeyChecker(t, "", func(t *testing.T, k *keyChecker) {
		hasty := transportFunc(func(req *http.Request) (*http.Response, error) {
			_, err := io.CopyN(io.Discard, req.Body, 4000)
			return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, err
		})
		req := newPost(t, "http://model.test"+chatPath, "off")
		req.Body, req.ContentLength = io.NopCloser(strings.NewReader(strings.Repeat("x", 5000))), 1<<40
		resp, err := k.AsServer(hasty).RoundTrip(req)
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
		same(t, "tokens spent", gjson.Get(k.spent(), "0").Int(), 1000)
	})
}
