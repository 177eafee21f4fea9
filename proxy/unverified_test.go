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

// A doorman is an upstream that answers each call with a status, after a delay,
// and the budgeted server in front of it.
type doorman struct {
	*proxy.Proxy
	t      *testing.T
	status int
	delay  time.Duration
}

func withDoorman(t *testing.T, toml string, test func(*testing.T, *doorman)) {
	synctest.Test(t, func(t *testing.T) {
		limits := "samples = 100\ntokens = 10000"
		test(t, &doorman{Proxy: newLibrary(t, monthly(limits, "scope = 'total'")+monthly(limits)+toml), t: t})
	})
}

func (d *doorman) RoundTrip(req *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return nil, err
	}
	select {
	case <-req.Context().Done():
		return nil, req.Context().Err()
	case <-time.After(d.delay):
	}
	reply := sim.Answer("4")
	if d.status != http.StatusOK {
		reply = sim.Error(d.status, "no", "No.")
	}
	w := httptest.NewRecorder()
	sim.New(sim.Cycle(reply)).ServeHTTP(w, httptest.NewRequestWithContext(d.t.Context(), req.Method, req.URL.Path, strings.NewReader(string(body))))
	return w.Result(), nil
}

// visit makes a call that its client leaves after a while, and returns its status and how long it ran.
func (d *doorman) visit(key, vote string, stay time.Duration) (status int, took time.Duration) {
	ctx, leave := context.WithCancel(d.t.Context())
	defer leave()
	defer time.AfterFunc(stay, leave).Stop()
	req := newPost(d.t, "http://model.test"+chatPath, vote).WithContext(ctx)
	req.Body, req.ContentLength = io.NopCloser(strings.NewReader(chatBody)), int64(len(chatBody))
	req.Header.Set("Authorization", "Bearer "+key)
	start := time.Now()
	if resp, err := d.AsServer(d).RoundTrip(req); err == nil {
		resp.Body.Close()
		status = resp.StatusCode
	}
	return status, time.Since(start).Round(time.Millisecond)
}

// spent returns what each budget has spent, the total's first and of those the fullest.
func (d *doorman) spent() string {
	req, w := httptest.NewRequestWithContext(d.t.Context(), http.MethodGet, "http://127.0.0.1/budgets", nil), httptest.NewRecorder()
	req.RemoteAddr = "127.0.0.1:1"
	d.Admin().ServeHTTP(w, req)
	return gjson.Get(w.Body.String(), "budgets.#.spent").Raw
}

const moment = 100 * time.Millisecond

func TestARejectedCallIsFreeThoughItsClientLeftFirst(t *testing.T) {
	withDoorman(t, "", func(t *testing.T, d *doorman) {
		d.delay = 5 * moment
		for _, d.status = range []int{401, 403, 404} {
			for _, vote := range []string{"5", "5; mode=fast", "auto", `4; models="a,b"`, "off"} {
				d.visit("made-up", vote, moment)
				same(t, vote, d.spent(), "[0,0]")
			}
		}
	})
}

func TestLeavingEarlyBuysARealKeyNothing(t *testing.T) {
	withDoorman(t, "", func(t *testing.T, d *doorman) {
		for i, c := range []struct {
			why                string
			idle, delay, lasts time.Duration
		}{
			{"a new key's calls get a hearing", 0, time.Hour, 750 * time.Millisecond},
			{"which their status line ends", 0, 5 * moment, 5 * moment},
			{"an accepted key's need none", 0, time.Hour, moment},
			{"until it may have been revoked", 6 * time.Minute, time.Hour, 750 * time.Millisecond},
		} {
			time.Sleep(c.idle)
			d.status, d.delay = http.StatusOK, c.delay
			_, took := d.visit("real", "5", moment)
			same(t, c.why, took, c.lasts)
			same(t, "samples spent", gjson.Get(d.spent(), "0").Int(), int64(5*(i+1)))
		}
	})
}

func TestAHearingDelaysNothingElse(t *testing.T) {
	withDoorman(t, "[vote]\ntimeout = '1s'", func(t *testing.T, d *doorman) {
		d.delay = time.Hour
		status, took := d.visit("new", "3", forever)
		same(t, "a timeout's status", status, http.StatusGatewayTimeout)
		same(t, "a timeout", took, time.Second)
		_, took = d.visit("new", "off", time.Minute)
		same(t, "a client that leaves late", took, time.Minute)
	})
	withDoorman(t, tenantTOML("known"), func(t *testing.T, d *doorman) {
		d.delay = time.Hour
		_, took := d.visit("key-known", "3", moment)
		same(t, "a tenant that leaves", took, moment)
	})
}

func TestAnUploadIsNotChargedOnItsClientsWord(t *testing.T) {
	withDoorman(t, "", func(t *testing.T, d *doorman) {
		req := newPost(t, "http://model.test"+chatPath, "off")
		req.Body, req.ContentLength = io.NopCloser(iotest.ErrReader(io.ErrUnexpectedEOF)), 1<<40
		if resp, err := d.AsServer(d).RoundTrip(req); err == nil {
			resp.Body.Close()
			t.Fatalf("a cut upload got a %s", resp.Status)
		}
		same(t, "spent", d.spent(), "[0,0]")
	})
}

func TestAnUnfinishedUploadThatIsAnsweredPaysForWhatArrived(t *testing.T) {
	withDoorman(t, "", func(t *testing.T, d *doorman) {
		hasty := transportFunc(func(req *http.Request) (*http.Response, error) {
			_, err := io.CopyN(io.Discard, req.Body, 4000)
			return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, err
		})
		req := newPost(t, "http://model.test"+chatPath, "off")
		req.Body, req.ContentLength = io.NopCloser(strings.NewReader(strings.Repeat("x", 5000))), 1<<40
		resp, err := d.AsServer(hasty).RoundTrip(req)
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
		same(t, "tokens spent", gjson.Get(d.spent(), "0").Int(), 1000)
	})
}
