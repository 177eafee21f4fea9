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
	members []member
	// whole is set if the members are a request's body, and not picked from a row.
	whole    bool
	url      string // the body's, if the row has one
	question string // in place of any messages
	system   string
	// likely is the API that the row's layout suggests, for a request that suits several.
	likely api.API
}

type member struct{ name, json string }

func wholeDraft(body gjson.Result, url string) draft {
	d := draft{url: url, whole: true}
	for name, value := range body.ForEach {
		d.members = append(d.members, member{name.Str, value.Raw})
	}
	return d
}

// get returns a member's JSON, or "".
func (d draft) get(name string) string {
	if at := slices.IndexFunc(d.members, func(m member) bool { return m.name == name }); at >= 0 {
		return d.members[at].json
	}
	return ""
}

func (d draft) has(name string) bool { return d.get(name) != "" }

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
	if d.whole && d.has("input") {
		return api.Responses, "input"
	}
	body := object(d.members)
	for _, a := range append([]api.API{preferred}, api.All...) {
		for _, path := range apiSigns[a] {
			if gjson.Get(body, path).Type != gjson.Null {
				sign, _, _ = strings.Cut(path, ".")
				return a, sign
			}
		}
	}
	return "", ""
}

// request writes the draft, less its system prompt, as a call to the model.
func (d draft) request(a api.API, model string) api.Request {
	members := []member{{"model", jsonedit.Quote(model)}}
	if d.question != "" {
		members = wholeDraft(gjson.Parse(a.Request(model, d.question).Body), "").members
	} else if a == api.Responses {
		members = append(members, member{"store", "false"}) // or every sample would be kept upstream
	}
	own := draft{members: members}
	for _, m := range d.members {
		switch {
		case own.has(m.name) || slices.Contains(deliveryParameters, m.name):
		case m.name == "messages" && a == api.Messages && !d.has("system"):
			members = append(members, splitSystem(gjson.Parse(m.json))...)
		case m.name == "messages":
			members = append(members, member{a.Conversation(), m.json})
		default:
			members = append(members, m)
		}
	}
	return api.Request{API: a, Body: gjson.Get(object(members), "@ugly").Raw}
}

// splitSystem moves an opening system message to where the Messages API wants it.
func splitSystem(messages gjson.Result) []member {
	if messages.Get("0.role").Str != "system" || !messages.Get("0.content").Exists() {
		return []member{{"messages", messages.Raw}}
	}
	rest, _ := sjson.Delete(messages.Raw, "0") // the path is valid
	return []member{{"system", messages.Get("0.content").Raw}, {"messages", rest}}
}

func object(members []member) string {
	texts := make([]string, len(members))
	for i, m := range members {
		texts[i] = jsonedit.Quote(m.name) + ":" + m.json
	}
	return "{" + strings.Join(texts, ",") + "}"
}
