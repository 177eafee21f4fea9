package upstream

import (
	"maps"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

type outcomes struct {
	sync.Mutex
	counts map[string]int
}

func (o *outcomes) add(outcome string) {
	o.Lock()
	defer o.Unlock()
	o.counts[outcome]++
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func TestDeleterSendsEachIDAsOnePathSegment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		seen := outcomes{counts: map[string]int{}}
		server := transportFunc(func(r *http.Request) (*http.Response, error) {
			seen.add(r.Method + " " + r.URL.RequestURI() + " " + r.Header.Get("Authorization") + r.Header.Get("Idempotency-Key"))
			if r.URL.Path != "/v1/responses/resp_1" {
				return &http.Response{StatusCode: http.StatusNotFound, Body: http.NoBody}, nil
			}
			return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
		})
		req := request("/v1/responses?v=1", http.Header{"Authorization": {"k"}, "Idempotency-Key": {"once"}})
		link := Destination{Endpoint: endpointAt(t, "http://h")}.Link(req, server)
		deleter := NewDeleter(seen.add)
		for _, id := range []string{"resp_1", "../files/f?x", ".."} {
			deleter.Delete(&link, id)
		}
		deleter.Close()
		want := map[string]int{
			"DELETE /v1/responses/resp_1?v=1 k": 1, "DELETE /v1/responses/..%2Ffiles%2Ff%3Fx?v=1 k": 2,
			"deleted": 1, "failed": 1, "dropped": 1,
		}
		if !maps.Equal(seen.counts, want) {
			t.Errorf("got %v", seen.counts)
		}
	})
}

func TestDeleterIsBoundedAndCountsEveryResponse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		seen := outcomes{counts: map[string]int{}}
		hanging := transportFunc(func(r *http.Request) (*http.Response, error) {
			<-r.Context().Done()
			return nil, r.Context().Err()
		})
		link := Destination{Endpoint: endpointAt(t, "http://h")}.Link(request("/v1/responses", http.Header{}), hanging)
		deleter := NewDeleter(seen.add)
		for i := range maxUndeleted + 10 {
			deleter.Delete(&link, strconv.Itoa(i))
		}
		synctest.Wait()
		if seen.counts["dropped"] != 10 {
			t.Errorf("with a full queue: %v", seen.counts)
		}
		deleter.Close()
		if seen.counts["failed"] != maxDeleting || seen.counts["dropped"] != maxUndeleted+10-maxDeleting {
			t.Errorf("after closing: %v", seen.counts)
		}
	})
}

func TestDeleterWaitsForAResponseThatIsStoredLate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stored, outcome := time.Now().Add(30*time.Second), make(chan string, 1)
		late := transportFunc(func(*http.Request) (*http.Response, error) {
			if time.Now().Before(stored) {
				return &http.Response{StatusCode: http.StatusNotFound, Body: http.NoBody}, nil
			}
			return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
		})
		link := Destination{Endpoint: endpointAt(t, "http://h")}.Link(request("/v1/responses", http.Header{}), late)
		deleter := NewDeleter(func(o string) { outcome <- o })
		defer deleter.Close()
		deleter.Delete(&link, "resp_1")
		if got := <-outcome; got != "deleted" {
			t.Errorf("got %q", got)
		}
	})
}
