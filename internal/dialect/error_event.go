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
	data := jsonedit.OneLine(body)
	if o, err := jsonedit.Parse(data); err != nil || !o.Get("error").IsObject() || !IsError(o.Get("error")) {
		p, inReply := errors.AsType[*Problem](r.Read(body).Err)
		if !inReply {
			p = ReadProblem(body)
		}
		message := cmp.Or(p.Message, fmt.Sprintf("The upstream answered with status %d and no usable response.", status))
		data = r.Dialect.ErrorBody(http.StatusBadGateway, p.Code, message)
		if p.Type != "" {
			data = setInError(data, "type", jsonedit.Quote(p.Type))
		}
		if p.Param != "" {
			data = setInError(data, "param", jsonedit.Quote(p.Param))
		}
	}
	return r.Dialect.ErrorEvent(jsonedit.Value(WithVerdict(data, verdict)))
}

// setInError sets a member of an error body's error object.
func setInError(body, name, json string) string {
	whole := jsonedit.Index(jsonedit.Value(body))
	return whole.Edit(whole.Within("error", jsonedit.Set(name, json))).String()
}

// WithVerdict adds a verdict to an error body, unless the verdict is empty.
func WithVerdict(body, verdict string) string {
	if verdict == "" {
		return body
	}
	return jsonedit.Value(body).Edit(jsonedit.Set(VerdictKey, verdict)).String()
}

// A FallbackError refuses a feature that the provider's SDKs can do without.
// Given ErrorCode, they send the request again in another form.
type FallbackError struct{ Reason, ErrorCode string }

func (e *FallbackError) Error() string { return e.Reason }

// AddTo puts the code where the SDKs look for it in an error body.
func (e *FallbackError) AddTo(body string) string {
	return setInError(body, "details", `{"error_code":`+jsonedit.Quote(e.ErrorCode)+"}")
}
