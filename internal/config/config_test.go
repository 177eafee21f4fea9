package config

import (
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
)

var someHash = strings.Repeat("ab", 32)

func TestABadConfigIsNamedWithItsLine(t *testing.T) {
	t.Setenv("SET_KEY", "value")
	tenant := "[[tenant]]\nname = 'a'\nkey_sha256 = ['" + someHash + "']\n"
	for _, c := range [][2]string{
		{"\n[[budget]", "line 2: "},
		{"lisen = ':1'\n[votes]\na = 1", `line 1: unknown key "lisen"` + "\n" + `line 2: unknown key "votes"`},
		{tenant + "budget = [\n{ samples = 1 },\n{ sample = 1 }]", `line 6: unknown key "tenant[1].budget[2].sample"`},
		{tenant + "budget = [\n{ samples = 1 },\n{ samples = -1 }]", "line 6: tenant[1].budget[2].samples: must not be negative"},
		{tenant + "[[tenant.budget]]\nsamples = 1\n[[tenant.budget]]\nper = 'day'", "line 6: tenant[1].budget[2]: needs samples"},
		{tenant + "budget = [{ samples = 1, scope = 'total' }]", "line 4: tenant[1].budget: cannot have"},
		{tenant + tenant, `line 5: tenant[2].name: "a" is taken`},
		{tenant + strings.Replace(tenant, "'a'", "'b'", 1), "line 6: tenant[2].key_sha256: repeats"},
		{tenant + "routes = ['/files /audio']", "line 4: tenant[1].routes: "},
		{tenant + "routes = ['/files/{id}']", "line 4: tenant[1].routes: "},
		{tenant + "max_samples = 0", "line 4: tenant[1].max_samples: "},
		{tenant + "default = '5; mood=fast'", "line 4: tenant[1].default: "},
		{"[[tenant]]\nname = 'a'", "line 1: tenant[1].key_sha256: needs"},
		{"[[tenant]]\nname = 'a'\nkey_sha256 = ['scp-secret']", "line 3: tenant[1].key_sha256: must hold hashes"},
		{"[[tenant.budget]]\nsamples = 1", "line 1: "},
		{"[[Budget]]\nsamples = 1\n[[budget]]\nsamples = 9", "line 3: budget is written as Budget on line 1"},
		{"listen = ':1'\nLISTEN = ':2'", "line 2: LISTEN is written as listen on line 1"},
		{"listen = ':1'\nlisten = ':2'", "line 2: listen: key listen is already defined"},
		{"listen = '8080'", `line 1: listen: "8080" is not an address`},
		{"admin_listen = ':99999'", "line 1: admin_listen: "},
		{"admin_token_env = 'UNSET_TOKEN'", "line 1: admin_token_env: the environment variable UNSET_TOKEN is not set"},
		{"[tls]\ncert_file = 'c.pem'", "line 1: tls: needs both"},
		{"[[vote]]", "line 1: vote: cannot store an array"},
		{"[listen]", "line 1: listen: cannot store a table"},
		{"[VOTE]\nTimeout = 30", `line 2: vote.timeout: "30" is not a duration`},
		{"[vote]\ntimeout = '30'", `line 2: vote.timeout: "30" is not a duration`},
		{"vote = { keepalive = '0s' }", "line 1: vote.keepalive: must be over 0"},
		{"\nvote.max_samples = 0", "line 2: vote.max_samples: must be from 1"},
		{"vote.max_samples = 99999999999999999999", "line 1: vote.max_samples: "},
		{"vote.auto = 'auto'", "line 1: vote.auto: "},
		{"vote.hints = []", "line 1: vote.hints: "},
		{"vote.synonyms = { yes = 'true' }", `line 1: vote.synonyms: cannot decode TOML string`},
		{"review.below = nan", "line 1: review.below: "},
		{"[[model]]\ndrop = ['top_p']", "line 1: model[1].match: "},
		{"[[model]]\nmatch = '*'\ndrop = ['model']", "line 3: model[1].drop: "},
		{"[[budget]]\nsamples = 1\nper = 'week'", `line 3: budget[1].per: "week" is not a period`},
		{"[[budget]]\nsamples = 1\nscope = 'all'", "line 3: budget[1].scope: "},
		{"[[budget]]\ntokens = 1\nwhen_spent = 'wait'", "line 3: budget[1].when_spent: must be"},
		{"[[budget]]\nusd = -1", "line 2: budget[1].usd: must be from 0"},
		{"[[budget]]\nusd = nan", "line 2: budget[1].usd: must be from 0"},
		{"[[model]]\nmatch = '*'\nprice = { input = 1 }", "line 3: model[1].price: "},
		{"[[model]]\nmatch = '*'\nprice = { input = 1, output = 1, cached = 1 }", `line 3: unknown key "model[1].price`},
		{"[prices]\npath = 'missing.json'", "line 2: prices.path: "},
		{"[upstream]\nurl = 'localhost:1'", "line 2: upstream[1].url: must be an http"},
		{"[[upstream]]\nmodels = ['llama*']", "line 1: upstream[1].url: must be an http"},
		{"[[upstream]]\nmodels = []", "line 2: upstream[1].models: is empty"},
		{"[[upstream]]\nmodels = [\n'a',\n3]", "line 4: cannot decode TOML integer"},
		{"[[upstream]]\n[[upstream]]", "line 2: upstream[2]: would never be used"},
		{"[[upstream]]\nmax_concurrent = -1", "line 2: upstream[1].max_concurrent: "},
		{"[[upstream]]\napi_key_env = 'SET_KEY'\nforward_key = true", "line 3: upstream[1].forward_key: "},
		{"[[upstream]]\nurl = 'http://user:secret@host'", "line 2: upstream[1].url: must not hold"},
		{"[[upstream]]\napi_key_env = 'sk-secret'", "line 2: upstream[1].api_key_env: must be the name"},
		{"[[upstream]]\napi_key_env = 'gsk_secret'", "line 2: upstream[1].api_key_env: "},
		{"[store]\nurl = 'redis://:secret@host:port'", "line 2: store.url: "},
		{"[store]\nurl = redis://:secret@host", "line 2: "},
		{"[store]\nurl = 'redis://host'\npath = 'a'", "line 1: store: takes a path or a url"},
	} {
		_, err := parse([]byte(c[0]))
		if got := fmt.Sprint(err); !strings.HasPrefix(got, c[1]) || strings.Contains(strings.ReplaceAll(got, "the secret", ""), "secret") {
			t.Errorf("%q:\n got %s\nwant %s…, quoting no secret", c[0], got, c[1])
		}
	}
}

func TestEveryBadKeyIsNamedOnce(t *testing.T) {
	_, err := parse([]byte(`budget = [{ samples = -1, per = 'week' }]
		vote = { max_samples = 0, auto = 'often', default = 'auto' }
		listen = 'here'
		admin_token_env = 'SK-SECRET'
		[[upstream]]
		url = 'nowhere'
		models = ['small-*']
		max_wait = 1
		[judge]
		model = 'large'`))
	got := regexp.MustCompile(`(?m)^line \d+: [^:\n]+`).FindAllString(fmt.Sprint(err), -1)
	want := []string{
		`line 8: unknown key "upstream[1].max_wait"`, "line 1: budget[1].per", "line 1: budget[1].samples", "line 2: vote.max_samples",
		"line 2: vote.auto", "line 3: listen", "line 4: admin_token_env", "line 6: upstream[1].url", "line 10: judge.model",
	}
	if !slices.Equal(got, want) || strings.Contains(err.Error(), "SECRET") {
		t.Errorf("got:\n%v", err)
	}

	cfg := Default()
	cfg.Listen, cfg.Review.Below = "here", 2
	if _, err := New(cfg); !regexp.MustCompile(`^listen: .*\nreview.below: .*$`).MatchString(fmt.Sprint(err)) {
		t.Errorf("with no file, got:\n%v", err)
	}
}

// configKeys maps each key, such as "tenant.budget.per", to its type.
func configKeys(prefix string, table reflect.Type) map[string]reflect.Type {
	keys := map[string]reflect.Type{}
	for field := range table.Fields() {
		key, inner := prefix+field.Tag.Get("toml"), field.Type
		if inner.Kind() == reflect.Slice || inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch {
		case key == prefix+"-":
		case inner.Kind() == reflect.Struct && inner != reflect.TypeFor[Duration]():
			maps.Copy(keys, configKeys(key+".", inner))
		default:
			keys[key] = field.Type
		}
	}
	return keys
}

func TestAValueOfTheWrongTypeIsNamedWithItsLine(t *testing.T) {
	for key := range configKeys("", reflect.TypeFor[Config]()) {
		text, line := "", 1
		names := strings.Split(key, ".")
		for i := 1; i < len(names); i++ {
			format := "[%s]\n"
			if slices.Contains([]string{"upstream", "model", "budget", "tenant"}, names[i-1]) {
				format = "[[%s]]\n"
			}
			text, line = text+fmt.Sprintf(format, strings.Join(names[:i], ".")), line+1
		}
		name := names[len(names)-1]
		for _, value := range []string{"2027-01-01", "[[1]]", "{ a = 1 }"} {
			_, err := parse([]byte(text + name + " = " + value))
			if !regexp.MustCompile(fmt.Sprintf(`^line %d: .*%s`, line, name)).MatchString(fmt.Sprint(err)) {
				t.Errorf("%s = %s: %v", key, value, err)
			}
		}
	}
}

func TestAConfigReadsTheSameHoweverItIsSaved(t *testing.T) {
	const clean = "[vote]\nmax_samples = 3\nhints = ['Go on.']\n[[budget]]\nsamples = 1000\n"
	want := Default()
	want.Vote.MaxSamples, want.Vote.Hints, want.Budgets = 3, []string{"Go on."}, []BudgetConfig{{Samples: new(int64(1000))}}
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, text := range []string{
		clean, "\ufeff" + clean, string(wide), strings.ReplaceAll(clean, "\n", "\r\n"),
		"[Vote]\nMAX_SAMPLES = 3\n'hints' = ['Go on.']\n[budget]\nsamples = 1_000",
		"vote.max_samples = 3\nvote.hints = [ # why\n'Go on.',\n]\nbudget = [{ samples = 1000 }]",
	} {
		if got, err := parse([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestKeysThatAreLeftOutHaveDefaults(t *testing.T) {
	cfg, err := parse([]byte("[[upstream]]\nmax_concurrent = 3\n[[budget]]\nsamples = 1"))
	if err != nil {
		t.Fatal(err)
	}
	s, _ := New(cfg)
	if url, per := s.Endpoints[0].URL.String(), s.Anyone.Budgets[0].Per.String(); url != defaultUpstream || per != "day" {
		t.Errorf("got %s and a budget per %s", url, per)
	}
}

func readProjectFile(t testing.TB, name string) string {
	text, err := os.ReadFile("../../" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTheExampleShowsTheDefaults(t *testing.T) {
	got, err := parse([]byte(readProjectFile(t, "config.toml.example")))
	want := Default()
	want.Upstreams = []UpstreamConfig{{URL: defaultUpstream, Models: []string{"*"}, MaxWaiting: 1000}}
	want.Vote.AllowTools = []string{}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestTheDocsAndTheExampleListEveryKey(t *testing.T) {
	keys := configKeys("", reflect.TypeFor[Config]())
	maps.DeleteFunc(keys, func(key string, _ reflect.Type) bool { return strings.HasPrefix(key, "tenant.budget.") })
	want := append(slices.Collect(maps.Keys(keys)), "tenant.budget")

	_, section, _ := strings.Cut(readProjectFile(t, "docs/config.md"), "## Keys")
	section, _, _ = strings.Cut(section, "\n## ")
	var listed []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z_.0-9]+)` \\|").FindAllStringSubmatch(section, -1) {
		listed = append(listed, row[1])
	}
	slices.Sort(want)
	if slices.Sort(listed); !slices.Equal(listed, want) {
		t.Errorf("docs/config.md lists\n%v\nbut the keys are\n%v", listed, want)
	}
	example := readProjectFile(t, "config.toml.example")
	for _, key := range want {
		if !regexp.MustCompile(`(?m)^(# )?` + key[strings.LastIndex(key, ".")+1:] + ` = `).MatchString(example) {
			t.Errorf("config.toml.example lacks %s", key)
		}
	}
}

func FuzzParseConfig(f *testing.F) {
	f.Add(readProjectFile(f, "config.toml.example"))
	f.Add("[[tenant]]\nname='a'\nkey_sha256=['" + someHash + "']\nroutes=['GET /v1/a']\nbudget=[{samples=1,per='hour'}]\n[vote.synonyms]\na=['b']")
	f.Fuzz(func(t *testing.T, text string) {
		if regexp.MustCompile("(?i)_file|prices").MatchString(text) {
			t.Skip("it could name any file")
		}
		_, err := parse([]byte(text))
		if err != nil && !strings.HasPrefix(err.Error(), "line ") {
			t.Errorf("an error without a line: %v", err)
		}
	})
}
