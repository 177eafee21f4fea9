package dataset

import (
	"encoding/csv"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	_ "github.com/scproxy/scproxy/internal/seeded"
)

// A gist is the parts of a question that most tests check.
type gist struct {
	Line               int
	Text, System, Gold string // Gold joins the alternatives with |
}

func read(file string, o Options) ([]gist, error) {
	o.Model = "m"
	set, err := parse([]byte(file), "", o)
	if err != nil {
		return nil, err
	}
	var gists []gist
	for _, q := range set.Questions {
		gists = append(gists, gist{q.Line, q.Text, q.System, strings.Join(q.Gold, "|")})
	}
	return gists, nil
}

func withoutLines(gists []gist) []gist {
	for i := range gists {
		gists[i].Line = 0
	}
	return gists
}

func TestReadsFilesAsPeopleSaveThem(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("question\tanswer\r\nCafé, or tea?\t1.50\r\nA 5\" nail\t\r\n")
	want := []gist{{Text: "Café, or tea?", Gold: "1.50"}, {Text: `A 5" nail`}}
	for name, file := range map[string]string{
		"clean":         "question,answer\n\"Café, or tea?\",1.50\n\"A 5\"\" nail\",\n",
		"Excel":         "\ufeffsep=;\r\nQuestion;ANSWER \r\nCafé, or tea?;1.50\r\n;\r\n\r\nA 5\" nail;",
		"title rows":    "\"Quiz, week 1\",,\nQuestion,,\n,,\nid,answer,question\n1,1.50, \"Café, or tea?\"\n2,,A 5\" nail,,\n",
		"UTF-16":        utf16,
		"Markdown":      "| question | answer |\n|:--|--:|\n| Café, or tea? | 1.50 |\n| A 5\" nail | |\n",
		"old Mac":       "question|answer\rCafé, or tea?|1.50\rA 5\" nail|\r",
		"joined":        "question;answer\nCafé, or tea?;1.50\nquestion;answer\nA 5\" nail;\n",
		"JSON Lines":    "\ufeff{\"Question\":\"Café, or tea?\",\"answer\":1.50}\r\n\r\n{\"question\":\"A 5\\\" nail\",\"answer\":null}",
		"JSON array":    "[\n {\n  \"question\": \"Café, or tea?\", \"answer\": \"Add them.\\n#### 1.50\"\n },\n {\"question\": \"A 5\\\" nail\"}\n]\n",
		"review log":    `{"version":1,"vote_id":"a","question":"Café, or tea?","answer":"1.50"}` + "\n" + `{"version":1,"vote_id":"b","question":"A 5\" nail","ballots":[{"answer":"3"}]}`,
		"its own field": `{"version":7,"question":"Café, or tea?","answer":"1.50"}{"question":"A 5\" nail"}`,
	} {
		if got, err := read(file, Options{}); err != nil || !slices.Equal(withoutLines(got), want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestKeepsValuesWhole(t *testing.T) {
	for file, want := range map[string]gist{
		`{"question":"q","answer":12345678901234567890.10,"system":"s"}`: {Line: 1, Text: "q", System: "s", Gold: "12345678901234567890.10"},
		"\n\n" + `{"question":"q","answer":{"a": false}}`:                {Line: 3, Text: "q", Gold: `{"a": false}`},
		"Title\nquestion\n\none, two; three\n":                           {Line: 4, Text: "one, two; three"},
		"question;answer\r\n\"one\r\ntwo\";5,818\r\n":                    {Line: 2, Text: "one\ntwo", Gold: "5,818"},
	} {
		if got, err := read(file, Options{}); err != nil || !slices.Equal(got, []gist{want}) {
			t.Errorf("%q: got %+v, %v", file, got, err)
		}
	}
}

func TestNamesTheLineOfABadRow(t *testing.T) {
	const good = `{"question":"q"}` + "\n"
	for file, want := range map[string]string{
		" \n":                             "the file is empty",
		"question,answer\n,\n":            "no questions",
		good + "{\"question\": \n" + good: "line 2: this row is not valid JSON",
		good + "\n[1]":                    "line 3: a row must be an object",
		good + "}":                        "line 2: there is stray text",
		"[" + good:                        "line 1: the array is not closed",
		good + `{"item":"q"}`:             `line 2: "question" is missing`,
		good + `{"question":["q"]}`:       `line 2: "question" must be a string`,
		good + `{"question":"q","version":99,"vote_id":"a"}`: "line 2: this review log is in format 99",
		"item,answer\nq,1\n":                         `line 1: no column is named "question"`,
		"question,answer,Answer\nq,1,2\n":            `"answer" appears twice`,
		"question,answer\n\"a\nb\",1\none, two,3\n":  "line 4: this row has 3 cells",
		"question,answer\nq,1\n\"open,2\nq,3\n":      "line 3: the quotes",
		"question,answer\n5\" nail,\"two\nlines\"\n": "line 2: the quotes",
		"question,answer\nq,1\nTotal: 1 row\n":       "line 3: this row ends before the answer",
		"question,answer\nq,1\n,2\n":                 `line 3: "question" is missing`,
		"question;answer\nq;0,125\n":                 `line 2: the answer "0,125" could be a decimal`,
		"question,answer\nq,#VALUE!\n":               `line 2: the answer "#VALUE!" is a spreadsheet's error`,
		"{\"rows\": [\n" + good + good + "]}":        "after array element, on line 3",
		`{"question":{"0":"q","1":"r"}}`:             "save the file in rows",
		"question,answer\nCaf\xe9,1\n":               "line 2: this is not UTF-8",
	} {
		if _, err := read(file, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", file, err, want)
		}
	}
}

func TestReadsBackAnyTable(t *testing.T) {
	cell := rapid.StringMatching(`[a-z"é][a-z",;|\t\n é]{0,9}[?"]`)
	rapid.Check(t, func(t *rapid.T) {
		var file strings.Builder
		w := csv.NewWriter(&file)
		w.Comma, w.UseCRLF = rapid.SampledFrom([]rune(",;\t|")).Draw(t, "separator"), rapid.Bool().Draw(t, "CRLF")
		rows := [][]string{{"question", "system", "answer"}}
		var want []gist
		for _, cells := range rapid.SliceOfN(rapid.SliceOfN(cell, 3, 3), 1, 5).Draw(t, "rows") {
			rows, want = append(rows, cells), append(want, gist{Text: cells[0], System: cells[1], Gold: cells[2]})
		}
		if err := w.WriteAll(rows); err != nil {
			t.Fatal(err)
		}
		if got, err := read(file.String(), Options{}); err != nil || !slices.Equal(withoutLines(got), want) {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("Title\nquestion;answer\n\"a\nb\";1\n5\" nail;2", "")
	f.Add(`[{"question":"q","answer":1},`+"\n"+`{"question":"r"}]`, `{"input":"{{question}}","tools":{{tools}}}`)
	f.Add(`{"rows":[{"question":{"stem":"q","choices":[{"label":"A","text":"x"}]},"answerKey":"A","temperature":"0"}]}`, "")
	f.Add(`{"url":"/v1/messages","body":{"messages":[{"role":"system","content":"s"},{"role":"user","content":"q"}]},"ideal":["a"]}`, "")
	f.Add("question,A,B,C,tools,answer\nq,x,y,z,[],1", "")
	f.Fuzz(func(t *testing.T, file, template string) {
		o := Options{Model: "m", System: "s"}
		o.Template, _ = parseTemplate([]byte(template))
		set, err := parse([]byte(file), "", o)
		if err != nil {
			return
		}
		for _, q := range set.Questions {
			if !json.Valid([]byte(q.Request.Body)) || q.Line < 1 || q.Line > len(file) {
				t.Errorf("read %+v", q)
			}
		}
	})
}
