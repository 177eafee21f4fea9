package dialect

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

// ErrorEvent turns a failed response into the last event of a stream, with the
// verdict unless that is empty. Its data has a top-level error object, the one
// form that every SDK raises.
func (r *Request) ErrorEvent(status int, body, verdict string) string {
	o, err := jsonedit.Parse(jsonedit.OneLine(body))
	if err != nil || !o.Get("error").IsObject() || !IsError(o.Get("error")) {
		p, inReply := errors.AsType[*Problem](r.Read(body).Err)
		if !inReply {
			p = ReadProblem(body)
		}
		message := cmp.Or(p.Message, fmt.Sprintf("The upstream answered with status %d and no usable response.", status))
		o = jsonedit.Index(jsonedit.Value(r.Dialect.ErrorBody(http.StatusBadGateway, p.Code, message)))
		o = o.With(o.Within("error", p.typeAndParam()...))
	}
	return r.Dialect.ErrorEvent(jsonedit.Index(jsonedit.Value(WithVerdict(o.String(), verdict))))
}

// typeAndParam returns the changes that give an error object the problem's type and
// parameter, where it has them.
func (p *Problem) typeAndParam() (changes []jsonedit.Change) {
	if p.Type != "" {
		changes = append(changes, jsonedit.Set("type", jsonedit.Quote(p.Type)))
	}
	if p.Param != "" {
		changes = append(changes, jsonedit.Set("param", jsonedit.Quote(p.Param)))
	}
	return changes
}

// WithVerdict adds a verdict to an error body, unless the verdict is empty.
func WithVerdict(body, verdict string) string {
	if verdict == "" {
		return body
	}
	return jsonedit.Index(jsonedit.Value(body)).Edit(jsonedit.Set(VerdictKey, verdict)).String()
}

// A FallbackError refuses a feature that the provider's SDKs can do without.
// Given ErrorCode, they send the request again in another form.
type FallbackError struct{ Reason, ErrorCode string }

func (e *FallbackError) Error() string { return e.Reason }

// AddTo puts the code where the SDKs look for it in an error body.
func (e *FallbackError) AddTo(body string) string {
	whole := jsonedit.Index(jsonedit.Value(body))
	return whole.Edit(whole.Within("error", jsonedit.Set("details", `{"error_code":`+jsonedit.Quote(e.ErrorCode)+"}"))).String()
}
