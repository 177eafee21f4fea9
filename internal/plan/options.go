package plan

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/scproxy/scproxy/extract"
	"github.com/scproxy/scproxy/internal/dialect"
	"github.com/scproxy/scproxy/vote"
)

var errUnknownOption = errors.New("there is no such option: use mode, lead, probe, tiebreak, judge, tie, " +
	"min-agreement, expect, from, as, round, ignore, consensus, instruct, vary, temperature, models, usage, unsafe, " +
	"detail, shadow or share")

// set applies one option. The value is empty if none was given.
func (p *Plan) set(name, value string) (err error) {
	switch name {
	case "mode":
		p.Mode, err = vote.ParseMode(value)
	case "lead":
		p.Lead, err = count(value, 1)
	case "probe":
		p.Probe, err = flag(value)
	case "tiebreak":
		p.Tiebreak, err = count(value, 1)
	case "judge":
		p.Judge, err = judge(value)
		p.JudgePicks, p.JudgeGroups = p.Judge != Group, p.Judge == Group
	case "tie":
		p.RefuseTies, err = either(value, "flag", "error")
	case "min-agreement":
		p.MinAgreement, err = number(value, 1)
	case "expect":
		if p.expect = value; value == "" {
			err = errors.New(`it needs the expected answer, as in expect="4"`)
		}
	case "from":
		p.Extract.From, err = extract.ParseSource(value)
	case "as":
		p.Extract.As, err = extract.ParseComparison(value)
	case "round":
		p.Extract.Round = new(int)
		*p.Extract.Round, err = count(value, 0)
	case "ignore":
		p.Extract.Ignore, err = extract.ParseIgnore(value)
	case "consensus":
		p.Consensus, err = flag(value)
	case "instruct":
		p.Instruct, err = flag(value)
	case "vary":
		p.Vary, err = flag(value)
	case "temperature":
		var temperature float64
		temperature, err = number(value, 2)
		p.Temperature = strconv.FormatFloat(temperature, 'g', -1, 64)
	case "models":
		p.Models, err = models(value)
	case "usage":
		p.WinnerUsage, err = either(value, "total", "winner")
	case "unsafe":
		p.SkipUnsafe, err = either(value, "error", "skip")
	case "detail":
		p.Detail, err = flag(value)
	case "shadow":
		p.Shadow, err = flag(value)
	case "share":
		p.Share = new(float64)
		*p.Share, err = number(value, 1)
	default:
		err = errUnknownOption
	}
	return err
}

func judge(value string) (Judge, error) {
	j := Judge(strings.ToLower(value))
	if j != Pick && j != Merge && j != Group {
		return NoJudge, fmt.Errorf("%.40q is not a kind of judge: use pick, merge or group", value)
	}
	return j, nil
}

// either reads one of two keywords, and reports whether it is the second.
func either(value, first, second string) (bool, error) {
	if !strings.EqualFold(value, first) && !strings.EqualFold(value, second) {
		return false, fmt.Errorf("%.40q is neither %s nor %s", value, first, second)
	}
	return strings.EqualFold(value, second), nil
}

func flag(value string) (bool, error) {
	if value == "" {
		return true, nil
	}
	return either(value, "false", "true")
}

func count(value string, least int) (int, error) {
	n, ok := wholeNumber(value)
	if !ok || n < least {
		return 0, fmt.Errorf("%.40q is not a whole number of at least %d", value, least)
	}
	return n, nil
}

func number(value string, most float64) (float64, error) {
	x, err := strconv.ParseFloat(value, 64)
	if inRange := x >= 0 && x <= most; err != nil || !inRange {
		return 0, fmt.Errorf("%.40q is not a number from 0 to %v", value, most)
	}
	return max(x, 0), nil // max turns -0 into 0
}

func models(value string) ([]string, error) {
	names := strings.Split(value, ",")
	for i, name := range names {
		if names[i] = strings.TrimSpace(name); names[i] == "" || len(names[i]) > dialect.MaxModelName || strings.Contains(name, `"`) {
			return nil, fmt.Errorf(`%.40q is not a list of model names, such as "gpt-4o,o3"`, value)
		}
	}
	return names, nil
}

// check refuses options that contradict each other or could have no effect.
func (p *Plan) check() error {
	from := p.Extract.From
	tag, tagged := from.Tag()
	switch source := from.Keyword(); {
	case p.Lead > p.Samples:
		return fmt.Errorf("lead=%d cannot be reached with %d samples: lower it, or ask for more", p.Lead, p.Samples)
	case p.Consensus && !from.ReadsJSON():
		return fmt.Errorf("consensus is built from JSON replies, which from=%s does not read", source)
	case p.Tiebreak != 0 && p.Tiebreak < p.Samples:
		return fmt.Errorf("tiebreak=%d is the most samples in all, so it cannot be under the %d asked for", p.Tiebreak, p.Samples)
	case p.Samples == 1 && p.Tiebreak > 1:
		return errors.New("tiebreak needs at least 2 samples, since one cannot tie")
	case p.Samples == 1 && p.Judge != NoJudge:
		return errors.New("judge needs at least 2 samples to choose from")
	case len(p.Models) > p.Cap():
		return fmt.Errorf("models lists %d models, more than the %d samples", len(p.Models), p.Cap())
	case p.Temperature == "0" && p.Samples > 1 && !p.Vary && len(p.Models) < 2:
		return errors.New("temperature=0 would make the samples copies of each other: raise it, or add vary or models")
	case p.Instruct && (tagged && !strings.EqualFold(tag, "answer") || source == "json" || from.ReadsCalls()):
		return fmt.Errorf("instruct asks for the answer in <answer> tags, where from=%s does not look", source)
	case from.IsNone():
		if err := p.checkWithoutAnswers(); err != nil {
			return err
		}
	}
	return p.Extract.Validate()
}

func (p *Plan) checkWithoutAnswers() error {
	var option string
	switch {
	case p.Judge == NoJudge:
		return errors.New("from=none finds no answers, so it needs judge=pick, judge=merge or judge=group")
	case p.Lead != 0:
		option = "lead"
	case p.Probe:
		option = "probe"
	case p.Mode != vote.All:
		option = "mode=" + p.Mode.String()
	case p.Tiebreak != 0:
		option = "tiebreak"
	case p.MinAgreement != 0 && p.Judge != Group:
		option = "min-agreement"
	case p.expect != "":
		option = "expect"
	default:
		return nil
	}
	return fmt.Errorf("%s looks at the answers, and from=none finds none", option)
}
