package dataset

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
	"github.com/scproxy/scproxy/internal/eval/api"
)

// deliveryParameters are left out of every request: a sample is one reply, read whole.
var deliveryParameters = []string{"stream", "stream_options", "n", "background"}

// apiSigns lists, as gjson paths, what only one API's requests have.
var apiSigns = map[api.API][]string{
	api.Chat: {
		"response_format", "max_completion_tokens", "functions", "tools.0.function",
		`messages.#(role=="tool")`, `messages.#.content|@flatten|#(type=="image_url")`,
	},
	api.Responses: {
		"instructions", "text", "max_output_tokens", "previous_response_id", "prompt.id", "tools.0.parameters",
		`tools.#(type=="function").name`, `messages.#(type%"?*")`, `messages.#.content|@flatten|#(type=="input_text")`,
	},
	api.Messages: {
		"system", "stop_sequences", "output_config", "tools.0.input_schema",
		`messages.#.content|@flatten|#(type=="tool_use")`, `messages.#.content|@flatten|#(type=="image")`,
	},
}

// A draft is a request as a row gives it, before it is written for an API.
type draft struct {
	body     gjson.Result // a whole request, or the parameters and messages picked from a row
	url      string       // the body's, if the row has one
	question string       // in place of any messages
	system   string
	// likely is the API that the row's layout suggests, for a request that suits several.
	likely api.API
}

// api returns the API that the draft is written for. If it suits several, that is the chosen one, the likely one or chat.
func (d draft) api(chosen api.API) (api.API, error) {
	own, sign := d.ownAPI(chosen)
	switch {
	case own == "" && d.url != "":
		return "", fmt.Errorf("%.100q is not a route that can be voted on", d.url)
	case own != "" && chosen != "" && own != chosen:
		return "", fmt.Errorf("this request is for the %s API, as its %.100q shows, and not for %s: leave out --api %[3]s, or if the model's name chose that, name a server with --upstream", own, sign, chosen)
	}
	return cmp.Or(own, chosen, d.likely, api.Chat), nil
}

// ownAPI returns the only API that the draft suits, if there is one, and what shows that.
func (d draft) ownAPI(preferred api.API) (own api.API, sign string) {
	if d.url != "" {
		path, _, _ := strings.Cut(strings.ToLower(d.url), "?")
		for _, a := range api.All {
			if strings.HasSuffix(strings.TrimSuffix(path, "/"), a.Path()) {
				return a, "url"
			}
		}
		return "", ""
	}
	if d.body.Get("input").Exists() {
		return api.Responses, "input"
	}
	for _, a := range append([]api.API{preferred}, api.All...) {
		for _, path := range apiSigns[a] {
			if d.body.Get(path).Type != gjson.Null {
				sign, _, _ = strings.Cut(path, ".")
				return a, sign
			}
		}
	}
	return "", ""
}

// request writes the draft, less its system prompt, as a call to the model.
func (d draft) request(a api.API, model string) api.Request {
	start := `{"model":` + jsonedit.Quote(model) + "}"
	if d.question != "" {
		start = a.Request(model, d.question).Body
	} else if a == api.Responses {
		start = `{"model":` + jsonedit.Quote(model) + `,"store":false}` // or every sample would be kept upstream
	}
	members := []string{start[1 : len(start)-1]}
	for key, value := range d.body.ForEach {
		switch name := key.Str; {
		case jsonedit.Value(start).Get(name) != "" || slices.Contains(deliveryParameters, name):
		case name != "messages":
			members = append(members, member(name, value.Raw))
		case a == api.Messages && !d.body.Get("system").Exists() && value.Get("0.role").Str == "system" && value.Get("0.content").Exists():
			// The Messages API wants an opening system message apart from the rest.
			rest, _ := sjson.Delete(value.Raw, "0") // the path is valid
			members = append(members, member("system", value.Get("0.content").Raw), member("messages", rest))
		default:
			members = append(members, member(a.Conversation(), value.Raw))
		}
	}
	return api.Request{API: a, Body: object(members).Get("@ugly").Raw}
}

func member(name, json string) string { return jsonedit.Quote(name) + ":" + json }

func object(members []string) gjson.Result {
	return gjson.Parse("{" + strings.Join(members, ",") + "}")
}
