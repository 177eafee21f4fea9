package plan

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/vote"
)

var parser = Parser{Auto: "40; mode=adaptive"}

func mustParse(t *testing.T, value string) Plan {
	t.Helper()
	p, err := parser.Parse(value)
	if err != nil {
		t.Fatalf("%q: %v", value, err)
	}
	return p
}

func TestParse(t *testing.T) {
	five := vote.Rules{Samples: 5}
	for value, want := range map[string]Plan{
		"": {}, " ; ": {}, "0": {}, "OFF": {}, "off; mode=fast": {},
		"5": {Rules: five}, ` "05" ;; `: {Rules: five},
		strings.Repeat("9", 30):                    {Rules: vote.Rules{Samples: math.MaxInt32}},
		"Auto":                                     {Rules: vote.Rules{Samples: 40, Mode: vote.Adaptive}},
		"auto; mode=cheap":                         {Rules: vote.Rules{Samples: 40, Mode: vote.Cheap}},
		"5;\tMODE = Fast ;tiebreak=9":              {Rules: vote.Rules{Samples: 5, Mode: vote.Fast, Tiebreak: 9}},
		"5; min-agreement=.6":                      {Rules: vote.Rules{Samples: 5, MinAgreement: 0.6}},
		"5; judge=Merge; tie=ERROR":                {Rules: vote.Rules{Samples: 5, JudgePicks: true}, Judge: Merge, RefuseTies: true},
		"5; judge=GROUP; min-agreement=1":          {Rules: vote.Rules{Samples: 5, MinAgreement: 1, JudgeGroups: true}, Judge: Group},
		"9; lead=2":                                {Rules: vote.Rules{Samples: 9, Mode: vote.Adaptive, Lead: 2}},
		"9; lead=2; mode=adaptive":                 {Rules: vote.Rules{Samples: 9, Mode: vote.Adaptive, Lead: 2}},
		"auto; lead=3":                             {Rules: vote.Rules{Samples: 40, Mode: vote.Adaptive, Lead: 3}},
		"5; probe; consensus; shadow":              {Rules: five, Probe: true, Consensus: true, Shadow: true},
		"5; share=0":                               {Rules: five, Share: new(0.0)},
		"5; share=.05":                             {Rules: five, Share: new(0.05)},
		"5; usage=winner; unsafe=skip":             {Rules: five, WinnerUsage: true, SkipUnsafe: true},
		"5; tie=flag; usage=total; unsafe=error":   {Rules: five},
		"5; instruct; vary=true; detail":           {Rules: five, Instruct: true, Vary: true, Detail: true},
		"5; detail=false; temperature=+.50":        {Rules: five, Temperature: "0.5"},
		`5; temperature=-0; models="Big;1, small"`: {Rules: five, Temperature: "0", Models: []string{"Big;1", "small"}},
		"5; as=number; round=0":                    {Rules: five, Extract: extract.Options{As: extract.AsNumber, Round: new(0)}},
	} {
		if got := mustParse(t, value); !reflect.DeepEqual(got, want) {
			t.Errorf("%q:\n got %+v\nwant %+v", value, got, want)
		}
	}
}

func TestErrorsNameTheFault(t *testing.T) {
	for value, want := range map[string]string{
		"five": `"five"`, "-1": `"-1"`, "2.5": `"2.5"`, "5, 5": `"5, 5"`, "5 mode=fast": "semicolons",
		strings.Repeat("9", 30) + "x": "not a number of samples", "5" + strings.Repeat(";", maxLength): "4096 bytes",
		"; detail": "missing", "5; colour=red": `"colour"`, "0; colour": `"colour"`, "5; =1": "no such option",
		"5; mode": "mode", "5; mode=": "nothing follows", "5; mode=slow": "slow", "5; vary; VARY": "twice",
		`5; expect="4`: "not closed", `5; expect="4" detail`: `"detail" follows`, "5; expect": "expected answer",
		"5; judge": "pick", "5; tie=maybe": "maybe", "5; detail=2": "true", "5; round=-1": "round",
		"5; min-agreement=60": "0 to 1", "5; min-agreement=NaN": "NaN", "5; temperature=3": "0 to 2",
		"5; models=a,,b": "model names", `5; models=a,"b"`: "model names",
		"5; from=regex:(": "from", "5; from=nowhere": "nowhere", "5; as=poem": "poem",

		"5; tiebreak=3": "under the 5", "1; tiebreak=3": "at least 2", "1; judge=pick": "at least 2",
		"2; models=a,b,c": "3 models", "5; temperature=0": "copies", "5; as=number; expect=many": "not an answer",
		"5; instruct; from=tag:final": "<answer>", "5; instruct; from=JSON:a": "from=json", "5; from=none": "needs judge",
		"5; from=none; judge=pick; mode=fast":       "mode=fast",
		"5; from=none; judge=pick; tiebreak=7":      "tiebreak",
		"5; from=none; judge=pick; min-agreement=1": "min-agreement",
		"5; from=none; judge=pick; expect=4":        "expect",
		"5; from=none; judge=group; expect=4":       "expect",
		"5; from=none; judge=group; lead=2":         "lead looks",
		"5; from=none; judge=group; probe":          "probe looks",
		"5; from=none; judge=group; ignore=a":       "from=none",

		"9; lead=0": "at least 1", "9; lead": "lead", "3; lead=4": "3 samples", "9; mode=cheap; lead=2": "mode=cheap",
		"auto; lead=2; mode=all": "mode=all", "5; share=5": "0 to 1", "5; share": "share", "5; shadow=maybe": "maybe",
		"5; ignore": "needs paths", "5; ignore=a,,b": "needs paths", "5; from=json:a.b; ignore=a": "from=json compares",
		"5; consensus; from=tool": "from=tool", "5; consensus; from=text": "from=text", "1; judge=group": "at least 2",
	} {
		if p, err := parser.Parse(value); err == nil || !strings.Contains(err.Error(), want) || !p.Off() {
			t.Errorf("%.60q: got %v, want no plan and an error with %q", value, err, want)
		}
	}
}

func TestTheHeadersLeadOrModeReplacesThatOfAuto(t *testing.T) {
	for _, c := range []struct {
		auto, value string
		want        vote.Rules
	}{
		{"9; lead=2", "auto; detail", vote.Rules{Samples: 9, Mode: vote.Adaptive, Lead: 2}},
		{"9; lead=2", "auto; mode=fast", vote.Rules{Samples: 9, Mode: vote.Fast}},
		{"9; mode=cheap", "auto; lead=2", vote.Rules{Samples: 9, Mode: vote.Adaptive, Lead: 2}},
	} {
		if p, err := (Parser{Auto: c.auto}).Parse(c.value); err != nil || p.Rules != c.want {
			t.Errorf("%q where auto is %q: got %+v, %v", c.value, c.auto, p.Rules, err)
		}
	}
}

func TestGuarded(t *testing.T) {
	for value, want := range map[string]bool{
		"5; judge=pick; tie=flag; min-agreement=0": false,
		"5; tie=error": true, "5; min-agreement=0.1": true, "5; expect=4": true,
		"5; from=none; judge=group; min-agreement=0.6": true,
	} {
		if got := mustParse(t, value).Guarded(); got != want {
			t.Errorf("%q: Guarded is %v", value, got)
		}
	}
}

func TestAutoCannotStandForItself(t *testing.T) {
	for _, p := range []Parser{{}, {Auto: "auto"}} {
		if _, err := p.Parse("auto"); err == nil {
			t.Errorf("%+v accepted auto", p)
		}
	}
}

func TestExpectedAnswerComparesLikeASamples(t *testing.T) {
	for value, reply := range map[string]string{
		`3; expect="5,818"`:                      "<answer>5818.0</answer>",
		`3; expect=3.141; round=2`:               "<answer>3.139</answer>",
		`3; from="regex:Is (\d+);"; expect = 12`: "Is 12; or 13",
	} {
		p := mustParse(t, value)
		if answer, ok := p.Extract.Find(extract.Reply{Text: reply}); !ok || answer.Key != p.Expect.Key {
			t.Errorf("%q expects %+v, and %q gives %+v", value, p.Expect, reply, answer)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`9; mode=cheap; tiebreak=11; min-agreement=0.6; expect="a;b"; temperature=1; models="a,b"; vary`)
	f.Add(`auto; from=json:a.b,c; as=set; round=2; judge=pick`)
	f.Add(`9; lead=2; probe; ignore="a,b.*.c"; consensus; judge=group; shadow; share=0.5`)
	f.Fuzz(func(t *testing.T, value string) {
		p, err := parser.Parse(value)
		switch {
		case err != nil && !p.Off():
			t.Errorf("got both %+v and %v", p, err)
		case p.Off():
		case p.Samples < 1, p.Cap() < p.Samples, len(p.Models) > p.Cap(), p.MinAgreement < 0, p.MinAgreement > 1,
			p.Lead > p.Samples, p.Lead > 0 && p.Mode != vote.Adaptive, p.Share != nil && (*p.Share < 0 || *p.Share > 1),
			p.Temperature != "" && !json.Valid([]byte(p.Temperature)):
			t.Errorf("accepted %+v", p)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		if _, err := parser.Parse("9; mode=cheap; tie=error"); err != nil {
			b.Fatal(err)
		}
	}
}
