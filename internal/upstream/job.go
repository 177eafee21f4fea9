package upstream

import (
	"context"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/limits/budget"
	"github.com/scproxy/scproxy/limits/ratelimit"
)

const (
	maxRetries   = 2
	firstBackoff = 400 * time.Millisecond
)

// A Job gets one sample from a model, or [dialect.Variation.N] of them. It
// starts with one call paid for.
type Job struct {
	Model     Model
	Request   *dialect.Request
	Variation dialect.Variation
	// Number tells the job apart from the others of its vote.
	Number int
	// Header, if set, is sent in place of the link's.
	Header http.Header
	// UniqueHeaders is [UniqueHeaders] of the request.
	UniqueHeaders []string
	// Ticket is the first call's place at the rate limiter.
	Ticket *ratelimit.Ticket
	Owner  Owner
	Budget *budget.Reservation
	Quirks *Quirks
	// NoRetry makes the present call the last. OnProgress may set it.
	NoRetry bool

	// OnProgress, if set, is called after each piece of a successful response has
	// been read. An error ends the call.
	OnProgress func(resp *http.Response, reader *dialect.Reader, piece []byte) error

	// Attempts counts the calls begun so far.
	Attempts int
}

// An Owner is the vote that a job works for.
type Owner interface {
	// Requeue takes a place at the rate limiter for a later call.
	Requeue() (*ratelimit.Ticket, error)
	// Claim is asked before a response takes more memory, and told when it takes less.
	Claim(bytes int) error
	// OnStart is called when a call has passed the rate limits.
	OnStart()
	// OnHeader is given each response's headers as soon as they arrive.
	OnHeader(http.Header)
}

// A Result is how a job ended.
type Result struct {
	// Attempt is the last call. If there was none, its Err says why.
	Attempt
	// Billed lists the calls that the upstream may charge for, the last included.
	Billed []Attempt
	// Unspent is set if a call was paid for and is not among Billed.
	Unspent bool
	Retries int
	// Stored has the ids of the responses that the upstream keeps, failed ones included.
	Stored []string
	// Waited is the time spent waiting for rate limits.
	Waited time.Duration
}

// Run makes the call, and makes it again after a temporary failure or without a
// parameter that the model refused. It returns promptly when ctx ends.
func (j *Job) Run(ctx context.Context) *Result {
	r := &Result{Unspent: true}
	asked := j.Variation
	for ticket := j.Ticket; ; {
		backoff := firstBackoff << r.Retries
		backoff += rand.N(backoff / 2)
		if !j.call(ctx, r, ticket, backoff) || ctx.Err() != nil || j.NoRetry {
			return r
		}
		if len(r.Samples()) > 0 {
			// Only a success proves that the dropped parameters were the cause.
			j.Quirks.LearnRefused(j.Model, j.Request, asked, j.Variation.Drop[len(asked.Drop):])
			return r
		}
		retry := !j.dropRefused(r)
		if retry && (r.Retries == maxRetries || !r.temporary() || !sleep(ctx, max(backoff, r.retryAfter()))) {
			return r
		}
		if r.Unspent = r.Unspent || j.Budget.Take(ctx, max(j.Variation.N, 1)) == nil; !r.Unspent {
			return r
		}
		var err error
		if ticket, err = j.Owner.Requeue(); err != nil {
			return r
		}
		if retry {
			r.Retries++
		}
	}
}

// call waits for the rate limits and makes one attempt. It returns false if it
// could not; an earlier attempt's error then stands, as it says more.
func (j *Job) call(ctx context.Context, r *Result, ticket *ratelimit.Ticket, backoff time.Duration) bool {
	waited, err := Await(ctx, ticket, j.Budget)
	if r.Waited += waited; err != nil {
		if j.Attempts == 0 {
			r.Err = err
		}
		return false
	}
	var feedback ratelimit.Feedback
	defer func() { ticket.Done(feedback) }() // even after a panic, or the slot would be lost
	j.Owner.OnStart()
	r.Attempt = j.attempt(ctx)
	feedback = r.feedback(j.Request.Dialect, backoff)
	if r.Reply != nil && r.Reply.Stored {
		r.Stored = append(r.Stored, r.Reply.ID)
	}
	if r.Billable() {
		r.Billed, r.Unspent = append(r.Billed, r.Attempt), false
	}
	return true
}

// Await waits until one of the ticket's calls may go, and returns how long that
// took. The calls that went ahead may have spent the caller's budget, so a call
// that was queued checks the budget again.
func Await(ctx context.Context, ticket *ratelimit.Ticket, reservation *budget.Reservation) (time.Duration, error) {
	joined := time.Now()
	err := ticket.Wait(ctx)
	waited := time.Since(joined)
	if err == nil && ticket.Queued() {
		if err = reservation.Check(ctx); err != nil {
			ticket.Done(ratelimit.Feedback{Unsent: true})
		}
	}
	return waited, err
}

// dropRefused leaves out of later calls what the last one was refused for, and
// reports whether there was any such thing.
func (j *Job) dropRefused(r *Result) bool {
	if !r.Rejected() {
		return false
	}
	problem, _ := r.problem()
	refused := blamed(problem, func(name string) bool {
		// Stream options of the caller's own are the caller's to fix.
		return j.Request.Sends(j.Variation, name) && (name != dialect.StreamOptions || !j.Request.Has(name))
	})
	j.Variation.Drop = slices.Concat(j.Variation.Drop, refused)
	return len(refused) > 0
}

// sleep waits, unless ctx would end first.
func sleep(ctx context.Context, d time.Duration) bool {
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < d {
		return false
	}
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
