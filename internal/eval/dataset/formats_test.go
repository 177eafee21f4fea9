package dataset

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/scproxy/scproxy/internal/eval/api"
)

// The rows have the layouts of well-known data sets, and questions of their own.
func TestReadsTheLayoutsOfPublicDataSets(t *testing.T) {
	const metal, zinc = "Which is a metal?\nA. Clay\nB. Zinc\nC. Wool", "B|B. Zinc|Zinc"
	for name, c := range map[string]struct {
		file       string
		options    Options
		text, gold string
	}{
		"GSM8K":                {file: `{"question":"Pears?","answer":"3*6=<<3*6=18>>18\n#### 18"}`, text: "Pears?", gold: "18"},
		"MATH":                 {file: `{"problem":"Pears?","solution":"So \\boxed{18}.","answer":"18"}`, text: "Pears?", gold: "18"},
		"MMLU":                 {file: `{"question":"Which is a metal?","subject":"x","choices":["Clay","Zinc","Wool"],"answer":1}`, text: metal, gold: zinc},
		"MMLU in CSV":          {file: ",Question,A,B,C,D,Answer\n0,Which is a metal?,Clay,Zinc,Wool,,B", text: metal, gold: zinc},
		"MMLU-Pro":             {file: `{"question":"Which is a metal?","options":["Clay","Zinc","Wool"],"answer":"B","answer_index":1}`, text: metal, gold: zinc},
		"ARC":                  {file: `{"question":"Which is a metal?","choices":{"text":["Clay","Zinc","Wool"],"label":["1","2","3"]},"answerKey":"2"}`, text: metal, gold: zinc},
		"ARC with a stem":      {file: `{"question":{"stem":"Which is a metal?","choices":[{"text":"Clay","label":"A"},{"text":"Zinc","label":"B"},{"text":"Wool","label":"C"}]},"answerKey":"B"}`, text: metal, gold: zinc},
		"MedQA":                {file: `{"question":"Which is a metal?","options":{"A":"Clay","B":"Zinc","C":"Wool"},"answer":"zinc"}`, text: metal, gold: zinc},
		"AQuA":                 {file: `{"question":"Which is a metal?","options":["A)Clay","B)Zinc","C)Wool"],"correct":"(b)"}`, options: Options{AnswerField: "correct"}, text: metal, gold: zinc},
		"numbered columns":     {file: "question;option1;option2;option3;answer\nWhich is a metal?;Clay;Zinc;Wool;2", options: Options{AnswerIs: ByPosition}, text: metal, gold: zinc},
		"a list in a cell":     {file: "question,choices,answer\nWhich is a metal?,\"[\"\"Clay\"\", \"\"Zinc\"\", \"\"Wool\"\"]\",1.0", text: metal, gold: zinc},
		"no right option":      {file: `{"question":"Which is a metal?","choices":["Clay","Zinc","Wool"],"answer":"I don't know"}`, text: metal, gold: NoAnswer},
		"options of digits":    {file: `{"question":"Least?","choices":["3","2","1"],"answer":1}{"question":"Most?","choices":["7","8"],"answer":0}`, text: "Least?\nA. 3\nB. 2\nC. 1", gold: "B|B. 2|2"},
		"letters as texts":     {file: `{"question":"Vowel?","choices":["B","A"],"answer":1}`, text: "Vowel?\nA. B\nB. A", gold: "B|B. A"},
		"HellaSwag":            {file: `{"ctx":"Which is a metal?","endings":["Clay","Zinc","Wool"],"label":"1"}`, options: Options{QuestionFields: []string{"ctx"}, AnswerField: "label"}, text: metal, gold: zinc},
		"Social IQa":           {file: `{"question":"Which is a metal?","answerA":"Clay","answerB":"Zinc","answerC":"Wool","label":"2"}`, options: Options{AnswerField: "label", AnswerIs: ByPosition}, text: metal, gold: zinc},
		"PIQA":                 {file: "question,sol1,sol2,answer\nCut?,Saw,Rag,1\nDry?,Rag,Saw,0", text: "Cut?\nA. Saw\nB. Rag", gold: "B|B. Rag|Rag"},
		"WinoGrande":           {file: "question,option1,option2,answer\nCut?,Saw,Rag,1\nDry?,Saw,Rag,2", text: "Cut?\nA. Saw\nB. Rag", gold: "A|A. Saw|Saw"},
		"options of one value": {file: `{"question":"Far?","choices":["12","12 km"],"answer":"A"}`, text: "Far?\nA. 12\nB. 12 km", gold: "A|A. 12"},
		"one option in a list": {file: `{"question":"Which is a metal?","choices":["Clay","Zinc","Wool"],"answer":["B"]}`, text: metal, gold: zinc},
		"a list of one":        {file: `{"question":"Who?","answer":["Ada"]}`, text: "Who?", gold: `["Ada"]|Ada`},
		"a row with examples":  {file: `{"question":"Who?","examples":[{"question":"And?"}],"answer":"Ada"}`, text: "Who?", gold: "Ada"},
		"BBH":                  {file: "{\"canary\": \"x\",\n\"examples\": [\n{\"input\": \"Pears?\", \"target\": \"(A)\"}]}", text: "Pears?", gold: "(A)"},
		"OpenAI evals":         {file: `{"input":[{"role":"user","content":"Pears?"}],"ideal":["18","eighteen"]}`, text: "Pears?", gold: "18|eighteen"},
		"TriviaQA":             {file: `{"question":"Who?","answer":{"value":"Ada","aliases":["Ada","A. King"]}}`, options: Options{AnswerField: "answer.aliases", AnyOf: true}, text: "Who?", gold: "Ada|A. King"},
		"a list as one":        {file: `{"question":"Who?","answer":["Ada","Bo"]}`, text: "Who?", gold: `["Ada","Bo"]`},
		"SQuAD 2":              {file: `{"context":"Bo left.","question":"Who came?","answers":{"text":[],"answer_start":[]}}`, options: Options{AnswerField: "answers.text", AnyOf: true}, text: "Bo left.\n\nWho came?", gold: NoAnswer},
		"BoolQ":                {file: `{"question":"did bo leave","passage":"Bo left.","answer":true}`, text: "Bo left.\n\ndid bo leave", gold: "true|yes"},
		"closed book":          {file: `{"question":"Who?","contexts":["a","b"],"answer":"Bo"}`, options: Options{QuestionFields: []string{"Question"}}, text: "Who?", gold: "Bo"},
		"Alpaca":               {file: `{"instruction":"Add.","input":"1 2","output":"3"}`, options: Options{QuestionFields: []string{"instruction", "input"}, AnswerField: "output"}, text: "Add.\n\n1 2", gold: "3"},
		"promptfoo":            {file: "ticket,__expected\nLate again,equals: shipping", options: Options{QuestionFields: []string{"ticket"}, AnswerField: "__expected"}, text: "Late again", gold: "shipping"},
	} {
		if got, err := read(c.file, c.options); err != nil || got[0].Text != c.text || got[0].Gold != c.gold {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestNeverTakesOneOptionForAnother(t *testing.T) {
	// These options look like indexes and letters.
	options := rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"0", "1", "2", "3", "A", "B", "C", "Elm"}), 2, 4, rapid.ID)
	rapid.Check(t, func(t *rapid.T) {
		by := rapid.SampledFrom([]Reference{ByLetter, ByText, ByIndex}).Draw(t, "reference")
		var file string
		var want []string
		for _, texts := range rapid.SliceOfN(options, 1, 4).Draw(t, "rows") {
			at := rapid.IntRange(0, len(texts)-1).Draw(t, "right option")
			gold := map[Reference]string{ByLetter: letter(at), ByText: texts[at], ByIndex: fmt.Sprint(at)}[by]
			file += fmt.Sprintf(`{"question":"q","choices":["%s"],"answer":%q}`, strings.Join(texts, `","`), gold)
			want = append(want, letter(at))
		}
		got, err := read(file, Options{})
		if err != nil && strings.Contains(err.Error(), "--answer-is "+string(by)) {
			got, err = read(file, Options{AnswerIs: by})
		}
		if err != nil || !slices.EqualFunc(got, want, func(g gist, letter string) bool { return strings.HasPrefix(g.Gold, letter+"|") }) {
			t.Fatalf("%s: got %+v, %v", file, got, err)
		}
	})
}

func TestSaysWhyAFileIsAmbiguous(t *testing.T) {
	const user = `{"role":"user","content":"q"}`
	for file, want := range map[string]string{
		`{"question":"q","choices":["3","2","1"],"answer":1}`:                             "option C by its text, and B by its index: add --answer-is text or --answer-is index",
		"question,option1,option2,option3,answer\nq,x,y,z,1":                              "add --answer-is index or --answer-is position",
		`{"Body":"Al has 3.","Question":"How many?","Answer":3}`:                          "--question-field body,question",
		`{"prompt":"Be brief.","questions":[{"question":"q"}]}`:                           `or "questions" holds the rows`,
		`{"body":{"messages":[` + user + `],"answer":1}}`:                                 `"answer" is inside the request`,
		"input,answer\n\"[{'role': 'user', 'content': 'q'}]\",1":                          "json.dumps",
		"question,answer\nq,{'a': 1}":                                                     "json.dumps",
		"question,ideal\nq,['a']":                                                         "json.dumps",
		`{"question":"q","choices":["x","y"],"answer":2}`:                                 "--answer-is position",
		"question,choices,answer\nq,['x' 'y'],0":                                          `"choices" is not a list of options`,
		`{"messages":[` + user + `],"choices":["x","y"],"answer":0}`:                      "does not show the options",
		`{"question":"q","answer":{"value":"x","aliases":["y"]}}`:                         "--answer-field answer.aliases --any-of",
		`{"question":"q","answers":{"text":["x"],"answer_start":[0]}}`:                    "--answer-field answers.text --any-of",
		"Question,Correct Answer\nq,x":                                                    `--answer-field "Correct Answer"`,
		`{"question":"q","answer":"x","expected":"y"}`:                                    "either could be the gold answer",
		`{"instruction":"Add.","input":"1 2","answer":3}`:                                 "--question-field instruction,input",
		`{"question":"q","image":"cat.png","answer":3}`:                                   `"image" may be part of the prompt`,
		`{"messages":[` + user + `],"question":"And then?"}`:                              `"question" is not in "messages"`,
		`{"messages":[` + user + `,{"role":"assistant","content":"x"}]}`:                  "fine-tuning file",
		`{"messages":[{"role":"User","content":"q"}]}`:                                    `"User" is not a role`,
		`{"question":"q","choices":["x","y"],"answer":"n/a"}`:                             "names none of the 2 options",
		`{"ctx":"He ran","endings":["x"],"label":0}`:                                      "this row has: ctx, endings, label",
		`{"train":[{"question":"q"}],"test":[{"question":"r"}]}`:                          `both "train" and "test"`,
		"{\"data\": [\n{\"question\": \"q\"},\n{\"title\": \"t\"}]}":                      `line 3: "question" is missing`,
		`{"question":"q","tools":"[{'name': 'f'}]"}`:                                      `not a value for the parameter "tools"`,
		`{"url":"/v1/embeddings","body":{"input":"q"}}`:                                   "not a route that can be voted on",
		`{"body":{"input":"q","conversation":"conv_1"}}`:                                  "cannot be sampled several times",
		`{"input":"q","instructions":"s","tools":[{"type":"mcp","server_label":"shop"}]}`: `the "mcp" tool`,
	} {
		if _, err := read(file, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", file, err, want)
		}
	}
	for want, c := range map[string]struct {
		file    string
		options Options
	}{
		"is an assertion":         {"question,__expected\nq,llm-rubric: is polite", Options{AnswerField: "__expected"}},
		"no row has a value":      {"question,answer\nq,1", Options{AnswerField: "gold"}},
		"leave out --api chat":    {`{"input":"q","instructions":"s"}`, Options{API: api.Chat}},
		"is not a list in JSON":   {"question,answer\nq,\"['x', 'y']\"", Options{AnyOf: true}},
		`no column is named "tx"`: {"question,answer\nq,1", Options{QuestionFields: []string{"tx"}}},
	} {
		if _, err := read(c.file, c.options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", c.file, err, want)
		}
	}
}

func TestWritesEachRowAsARequest(t *testing.T) {
	const user, system = `{"role":"user","content":"q"}`, `{"role":"system","content":"s"}`
	for _, c := range []struct {
		row     string
		options Options
		api     api.API
		body    string // after the model
	}{
		{`{"id":7,"question":"q","system":"s"}`, Options{}, api.Chat, `"messages":[` + system + `,` + user + `]`},
		{`{"question":"q"}`, Options{API: api.Messages, System: "s"}, api.Messages, `"messages":[` + user + `],"max_tokens":4096,"system":"s"`},
		{`{"question":"q","seed":"a rhyme","reasoning":"Because."}`, Options{MaxTokens: 9}, api.Chat, `"messages":[` + user + `],"max_completion_tokens":9`},
		{"question,temperature,stop\nq,0,END", Options{}, api.Chat, `"messages":[` + user + `],"temperature":0,"stop":"END"`},
		{"Question,max_tokens,top_p,logprobs,System-Prompt\nq,100.0,1.0,TRUE,s", Options{}, api.Chat, `"messages":[` + system + `,` + user + `],"max_tokens":100,"top_p":1.0,"logprobs":true`},
		{`{"model":"old","messages":[` + system + `, ` + user + `],"stream":true,"n":3,"top_p":0.50}`, Options{System: "unused"}, api.Chat, `"messages":[` + system + `,` + user + `],"top_p":0.50`},
		{`{"input":[` + user + `]}`, Options{}, api.Chat, `"messages":[` + user + `]`},
		{`{"messages":[` + user + `]}`, Options{API: api.Responses}, api.Responses, `"store":false,"input":[` + user + `]`},
		{`{"input":[` + system + `,` + user + `],"max_tokens":5}`, Options{API: api.Messages}, api.Messages, `"system":"s","messages":[` + user + `],"max_tokens":5`},
		{`{"input":"q","text":{"format":{"type":"json_object"}}}`, Options{}, api.Responses, `"input":"q","store":false,"text":{"format":{"type":"json_object"}}`},
		{`{"input":[{"role":"user","content":[{"type":"input_text","text":"q"}]}]}`, Options{}, api.Responses, `"store":false,"input":[{"role":"user","content":[{"type":"input_text","text":"q"}]}]`},
		{`{"input":[` + user + `,{"type":"function_call_output","call_id":"1","output":"x"}]}`, Options{}, api.Responses, `"store":false,"input":[` + user + `,{"type":"function_call_output","call_id":"1","output":"x"}]`},
		{`{"method":"POST","url":"/openai/v1/responses?v=1","body":{"input":"q","store":true,"own":1}}`, Options{}, api.Responses, `"store":false,"input":"q","own":1`},
		{`{"custom_id":"1","params":{"max_tokens":5,"messages":[` + user + `]}}`, Options{}, api.Messages, `"max_tokens":5,"messages":[` + user + `]`},
		{`{"request":{"messages":[` + user + `],"own":1}}`, Options{}, api.Chat, `"messages":[` + user + `],"own":1`},
		{`{"question":"q","system_prompt":"s","guided_choice":["x"]}`, Options{}, api.Chat, `"messages":[` + system + `,` + user + `],"guided_choice":["x"]`},
		{`{"input":"q","reasoning":{"effort":"low"}}`, Options{}, api.Responses, `"input":"q","store":false,"reasoning":{"effort":"low"}`},
		{`{"input":"q","tools":[{"type":"function","name":"f"}]}`, Options{}, api.Responses, `"input":"q","store":false,"tools":[{"type":"function","name":"f"}]`},
		{`{"custom_id":"1","params":{"max_tokens":5,"system":"s","messages":[` + user + `]}}`, Options{}, api.Messages, `"max_tokens":5,"system":"s","messages":[` + user + `]`},
		{`{"vote_id":"v","system":"s","question":"cut short","url":"/v1/chat/completions","body":{"messages":[` + user + `]}}`, Options{}, api.Chat, `"messages":[` + user + `]`},
	} {
		c.options.Model = "m"
		set, err := parse([]byte(c.row), "", c.options)
		if err != nil {
			t.Errorf("%s: %v", c.row, err)
		} else if got, want := set.Questions[0].Request, (api.Request{API: c.api, Body: `{"model":"m",` + c.body + `}`}); got != want {
			t.Errorf("%s:\ngot  %v\nwant %v", c.row, got, want)
		}
	}
}

func TestWithNoModelEveryRowMustNameTheSameOne(t *testing.T) {
	const claude = `{"model":"claude-x","question":"q"}` + "\n"
	for atProvider, want := range map[bool]api.API{false: api.Chat, true: api.Messages} {
		if set, err := parse([]byte(claude+claude), "", Options{AtProvider: atProvider}); err != nil || set.Model != "claude-x" || set.Questions[1].Request.API != want {
			t.Errorf("got %+v, %v, want a request for %s", set, err, want)
		}
	}
	for row, want := range map[string]string{
		`{"question":"r"}`:                   "line 2: this row names no model",
		`{"body":{"model":"m","input":"r"}}`: `line 2: this row is for the model "m", and those before it for "claude-x"`,
	} {
		if _, err := parse([]byte(claude+row), "", Options{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", row, err, want)
		}
	}
}

func TestNamesTheFieldsThatItIgnores(t *testing.T) {
	set, err := parse([]byte(`{"name":"set","rows":[{"id":1,"question":"q","note":"","answer":1},{"question":"r","Topic":"x","id":2}]}`), "", Options{Model: "m"})
	if err != nil || !slices.Equal(set.Ignored, []string{"name", "id", "Topic"}) {
		t.Errorf("got %+v, %v", set, err)
	}
}

func TestSaysWhenARowKeepsItsOwnSystemPrompt(t *testing.T) {
	for row, want := range map[string]bool{`{"question":"q","system":"own"}`: true, `{"question":"q"}`: false} {
		set, err := parse([]byte(row), "", Options{Model: "m", System: "s"})
		if err != nil || strings.Contains(fmt.Sprint(set.Notes), "--system is not sent") != want {
			t.Errorf("%s: got %+v, %v", row, set, err)
		}
	}
}

func TestFillsATemplate(t *testing.T) {
	const row = `{"question":"Say \"{{n}}\"\n","n":1.50,"meta":{"Lang":"fr"},"history":[{"role":"user","content":"hi"}],"choices":["x","y"]}`
	for template, want := range map[string]string{
		"\ufeff{\"input\":\r\n \"{{ Question }} {{n}} {{meta.lang}}\"}":                     `"input":"Say \"{{n}}\"\n\nA. x\nB. y 1.50 fr"`,
		`{"input":"{{choices}}|{{question}}","top_p":{{n}}}`:                                `"input":"A. x\nB. y|Say \"{{n}}\"\n","top_p":1.50`,
		`{"url":"/v1/responses","body":{"instructions":{{choices.0}},"input":{{history}}}}`: `"instructions":"x","input":[{"role":"user","content":"hi"}]`,
		`{"input":"{{passage}}"}`:        "line 1: --request has {{passage}}, and this row has no such field",
		`{"messages":"{{history}}"}`:     "without quotes",
		`{"input":"the same each time"}`: "has no {{name}}",
		"{\"input\": {{question}},\n}":   "object key string, on line 2",
		`Question: {{question}}`:         "must be one JSON object",
	} {
		parsed, err := parseTemplate([]byte(template))
		var set *Set
		if err == nil {
			set, err = parse([]byte(row), "", Options{Model: "m", Template: parsed})
		}
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && set.Questions[0].Request.Body != `{"model":"m","store":false,`+want+`}` {
			t.Errorf("%s: got %+v, %v", template, set, err)
		}
	}
}

func TestAFieldThatATemplateShowsIsNotTheGoldAnswer(t *testing.T) {
	template, _ := parseTemplate([]byte(`{"input":"Put {{word}} into {{target}}."}`))
	if got, err := read("word,target,answer\ncat,French,chat", Options{Template: template}); err != nil || got[0].Gold != "chat" {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := read("word,target\ncat,chat", Options{Template: template}); err == nil || !strings.Contains(err.Error(), "shows the model {{target}}") {
		t.Errorf("got %v", err)
	}
}
