package proxy_test

import (
	"encoding/hex"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scproxy/scproxy/internal/sim"
)

func TestLackOfMemoryNeverElectsAShortAnswer(t *testing.T) {
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	long := sim.Reply{Text: hex.EncodeToString(noise) + "\n<answer>4</answer>", Pieces: 100}
	eachAPI(t, func(t *testing.T, a api) {
		r := start(t, bySeed(sim.Answer("9"), long, long), "vote.max_memory_mb = 2")
		got := r.Vote(a.path(), "3", fmt.Sprintf(`{"seed":0,"stream":%t}`, a.stream))
		got.mustBeRefused(t, 503, "out_of_memory", "vote.max_memory_mb")
		same(t, "retry", got.Header.Get("X-Should-Retry"), "false")
	})
}

func TestLosersAreReleasedWhileTheWinnerIsRead(t *testing.T) {
	r := start(t, sim.Cycle(sim.Reply{Text: strings.Repeat("a ", 1<<19) + "<answer>4</answer>"}), "")
	// As middleware, so that no socket reads the winner ahead of the test.
	resp, err := r.Transport(nil).RoundTrip(newPost(t, r.Model.URL+"/chat/completions", "9"))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	_, rest, _ := strings.Cut(r.AdminGet("/metrics"), "\nscproxy_held_bytes ")
	if held, _ := strconv.ParseFloat(strings.Fields(rest)[0], 64); held < 1<<20 || held > 3<<20 {
		t.Errorf("%v bytes are held for a reply of 1 MiB", held)
	}
}

func TestAVoteThatCannotStartInTimeSpendsNothing(t *testing.T) {
	for _, header := range []string{"2", "3; mode=cheap", "auto", `2; models="m,free"`, "2; probe"} {
		synctest.Test(t, func(t *testing.T) {
			r := startInBubble(t, sim.Cycle(delayed(time.Hour, sim.Answer("4"))), "vote.timeout = '2m'\n"+
				"[[upstream]]\nurl = 'https://model.test'\nmodels = ['m']\nmax_concurrent = 1\n[[upstream]]\n"+monthly("samples = 99"))
			var holder sync.WaitGroup
			holder.Go(func() { r.Call("POST", chatPath, chatBody) })
			synctest.Wait()
			began := time.Now()
			r.Vote(chatPath, header, chatBody).mustBeRefused(t, 429, "overloaded")
			same(t, header, []any{time.Since(began), r.Model.Calls(), r.Spent("key", "samples")}, []any{time.Minute, 1, 0})
			holder.Wait()
		})
	}
}

func TestEveryVoteThatStartsUnderOverloadFinishes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startInBubble(t, sim.Cycle(delayed(time.Second, sim.Answer("4"))), "vote.timeout = '10s'\n[[upstream]]\nmax_concurrent = 6")
		statuses := statusesOf(120, func(i int) result {
			time.Sleep(time.Duration(i) * 200 * time.Millisecond) // on synctest's clock
			return r.Vote(chatPath, "3", chatBody)
		})
		if statuses[200] < 48 || statuses[200]+statuses[429] != 120 || r.Model.Calls() != 3*statuses[200] {
			t.Errorf("%v, with %d calls", statuses, r.Model.Calls())
		}
	})
}

func TestAHeavyCallerLeavesRoomForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startInBubble(t, sim.Cycle(delayed(time.Minute, sim.Answer("4"))), "vote.max_memory_mb = 8\n"+monthly("tokens = 1000000000"))
		large := withMembers(chatBody, `"x":"`+strings.Repeat("a", 200<<10)+`"`)
		var heavy sync.WaitGroup
		heavy.Go(func() {
			statuses := statusesOf(40, func(int) result { return r.Vote(chatPath, "1", large, withKey("heavy")...) })
			same(t, "some of the heavy caller's votes are refused", statuses[429] > 0, true)
		})
		synctest.Wait()
		heavy.Go(func() { r.Call("POST", chatPath, large, withKey("heavy")...).mustSucceed(t) })
		heavy.Go(func() { r.Call("POST", chatPath, large).mustSucceed(t) })
		r.Vote(chatPath, "9", chatBody).mustSucceed(t, "Samples", "9")
		heavy.Wait()
	})
}

// staysOpen serves a model, and never ends a response.
func staysOpen(m *model) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		m.ServeHTTP(w, req)
		_ = http.NewResponseController(w).Flush()
		<-req.Context().Done()
	}
}

func TestAStreamEndsAtItsLastEvent(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		r, _ := startBefore(t, staysOpen(newModel(bySeed(tagged("5", "4", "4")...))), "vote.keep_losers = true")
		a.ask(r, "3; mode=cheap").is(t, "200 majority 4 [2 1]/3")
	}, responsesStreamAPI, chatStreamAPI)
}

func TestOutputThatArrivedIsChargedWhenItsSampleIsCutShort(t *testing.T) {
	eachStreamInBubble(t, func(t *testing.T, a api) {
		r := startInBubble(t, sim.Cycle(slowly(sim.Reply{Text: strings.Repeat("word", 10_000)})), "vote.timeout = '270s'\n"+monthly("tokens = 99999"))
		a.ask(r, "2")
		if spent := r.Spent("key", "tokens"); spent < 10_000 || spent > 11_000 {
			t.Errorf("10,000 tokens arrived, and %d were charged", spent)
		}
		time.Sleep(time.Hour) // lets the model finish, on synctest's clock
	})
}

func TestDeletionsAndEmbeddingsKeepToTheRateLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startInBubble(t, sim.Answers("4"), "[[upstream]]\nrequests_per_minute = 6")
		r.Vote(responsesPath, "3", responsesBody).mustSucceed(t)
		synctest.Wait()
		same(t, "deleted at once", r.Model.Deleted(), 0)
		time.Sleep(2 * time.Minute) // on synctest's clock
		same(t, "deleted in the end", r.Model.Deleted(), 2)
	})
	synctest.Test(t, func(t *testing.T) {
		r := startInBubble(t, sim.Answers("4"), "[[upstream]]\ntokens_per_minute = 1000")
		r.HTTP.Transport = r.Transport(overPipes(t, always(http.StatusOK, `{"usage":{"prompt_tokens":1000}}`)))
		began := time.Now()
		for range 2 {
			r.Call("POST", "/v1/embeddings", `{"input":"`+strings.Repeat("word", 1000)+`"}`).mustSucceed(t)
		}
		same(t, "the second waited", time.Since(began) > 50*time.Second, true)
	})
}

func TestASlowUploadHoldsNoSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startInBubble(t, sim.Answers("4"), "[[upstream]]\nmax_concurrent = 1")
		body, upload := io.Pipe()
		slow := r.Request("POST", chatPath, "")
		slow.Body, slow.GetBody, slow.ContentLength = body, nil, int64(len(chatBody))
		var uploading sync.WaitGroup
		uploading.Go(func() { r.Do(slow).mustSucceed(t) })
		synctest.Wait()
		r.Vote(chatPath, "2", chatBody).mustSucceed(t)
		_, _ = io.WriteString(upload, chatBody)
		upload.Close()
		uploading.Wait()
	})
}

func TestADefaultVoteWithoutMemoryBecomesAPlainCall(t *testing.T) {
	r := start(t, sim.Answers("4"), "vote.max_memory_mb = 1\nvote.default = '3'\n"+dollarAToken+monthly("usd = 1000000"))
	r.Call("POST", chatPath, withMembers(chatBody, `"x":"`+strings.Repeat("a", 600<<10)+`"`)).mustSucceed(t, "Outcome", "skipped")
}
