package observe

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// credentialPaths are the places where a request's body can carry a key. A * is any index.
var credentialPaths = []string{
	// MCP servers, in OpenAI's and Anthropic's APIs
	"tools.*.authorization", "tools.*.headers", "input.*.tools.*.authorization", "input.*.tools.*.headers",
	"mcp_servers.*.authorization_token",
	// Azure's data sources
	"data_sources.*.parameters.authentication", "data_sources.*.parameters.embedding_dependency.authentication",
	// Gateways such as LiteLLM
	"api_key", "headers", "extra_headers", "user_config", "azure_ad_token", "vertex_credentials",
	"aws_access_key_id", "aws_secret_access_key", "aws_session_token",
}

// withoutCredentials returns a copy of body without its credentialPaths, and those that it had.
func withoutCredentials(body []byte) (rest []byte, removed []string, err error) {
	if len(body) > 0 && !json.Valid(body) {
		return nil, nil, errors.New("its request is not valid JSON")
	}
	f := credentialFilter{out: make([]byte, 0, len(body))}
	f.write(gjson.ParseBytes(body), "")
	return f.out, f.removed, nil
}

type credentialFilter struct {
	out     []byte
	removed []string
}

// write appends value, whose members' paths start with prefix. It descends only
// towards a credential, and copies everything else as it is.
func (f *credentialFilter) write(value gjson.Result, prefix string) {
	if value.Type != gjson.JSON || !slices.ContainsFunc(credentialPaths, func(p string) bool { return strings.HasPrefix(p, prefix) }) {
		f.out = append(f.out, value.Raw...)
		return
	}
	isObject, brackets, comma := value.IsObject(), "[]", ""
	if isObject {
		brackets = "{}"
	}
	f.out = append(f.out, brackets[0])
	for key, member := range value.ForEach {
		path, label := prefix+"*", ""
		if isObject {
			path, label = prefix+key.Str, key.Raw+":"
		}
		if !slices.Contains(credentialPaths, path) {
			f.out, comma = append(f.out, comma+label...), ","
			f.write(member, path+".")
		} else if !slices.Contains(f.removed, path) {
			f.removed = append(f.removed, path)
		}
	}
	f.out = append(f.out, brackets[1])
}
