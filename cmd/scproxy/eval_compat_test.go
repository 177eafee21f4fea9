package main

import (
	"context"
	"io"
	"os"
	"testing"

	"github.com/scproxy/scproxy/internal/eval"
	"github.com/scproxy/scproxy/internal/eval/api"
)

// The first release wrote testdata/eval-v1 in three runs, with the flags below.
func TestEvalReusesSamplesOfTheFirstRelease(t *testing.T) {
	const upstream = "http://127.0.0.1:18431/v1" // part of each sample's key; never called
	for _, c := range []struct {
		api, system, options     string
		samples, cutOff, refused int
	}{
		{"chat", "", "", 6, 1, 1},
		{"responses", "Show your work.", "", 6, 0, 0},
		{"chat", "", "instruct; temperature=0.8", 8, 1, 1}, // its baseline is among the first run's samples
	} {
		out := t.TempDir()
		if err := os.CopyFS(out, os.DirFS("testdata/eval-v1")); err != nil {
			t.Fatal(err)
		}
		command := evalCommand{File: "testdata/eval-v1/questions.jsonl", Samples: 3, Parallel: 1, Out: out, Options: c.options}
		command.Upstream, command.Model, command.API, command.System = upstream, "m", new(api.API(c.api)), c.system
		job, _, err := command.job()
		if err != nil {
			t.Fatal(err)
		}
		job.Log = io.Discard
		job.Draw = func(context.Context, eval.Call) (eval.Sample, error) {
			t.Errorf("%+v: a saved sample was asked for again", c)
			return eval.Sample{}, eval.ErrEveryCall
		}
		s, err := job.Run(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if s.Questions != 2 || s.InputTokens != 10*c.samples || s.OutputTokens != 5*c.samples || s.CutOff != c.cutOff || s.Refused != c.refused || *s.Curve[1].Accuracy != 1 {
			t.Errorf("%+v: got %+v", c, s)
		}
	}
}
