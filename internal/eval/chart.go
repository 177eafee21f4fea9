package eval

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

// The edges of the plotting area, in the 320 by 220 viewBox of report.html.
const plotLeft, plotRight, plotTop, plotBottom = 44, 310, 10, 180

// A chart holds what the report's "chart" template draws, in SVG coordinates.
type chart struct {
	XLabel, YLabel string
	XTicks, YTicks []tick
	Band           []point // a polygon
	Lines          []line
	Bars           []bar
	Ring           *point   // marks the recommended option
	Baseline       *float64 // the height of its line

	x, y scale
}

type (
	point struct{ X, Y float64 }
	tick  struct {
		At    float64
		Label string
	}
	line struct {
		Name   string // its entry in the legend, by which the style sheet colours it
		Points []point
	}
	bar struct{ X, Y, Width, Height float64 }
)

// A scale maps the values from low to high onto the coordinates from start to end.
type scale struct{ low, high, start, end float64 }

func (s scale) at(value float64) float64 {
	return math.Round(10*(s.start+(s.end-s.start)*(value-s.low)/(s.high-s.low))) / 10
}

// ticks labels at most seven round numbers.
func (s scale) ticks() (ticks []tick) {
	steps := []float64{1, 2, 5, 10, 20}
	step := steps[slices.IndexFunc(steps, func(step float64) bool { return s.high-s.low <= 6*step || step == 20 })]
	for value := step * math.Ceil(s.low/step); value <= s.high; value += step {
		ticks = append(ticks, tick{s.at(value), strconv.Itoa(int(value))})
	}
	return ticks
}

// newChart makes a chart with x from 0 to width, and room for the scores in percent.
func newChart(s *Summary, xLabel string, width float64, scores ...float64) *chart {
	low, high := math.Floor(100*slices.Min(scores)-0.5), math.Ceil(100*slices.Max(scores)+0.5)
	c := &chart{
		XLabel: xLabel, YLabel: title(s.Measure) + ", %",
		x: scale{0, width, plotLeft, plotRight},
		y: scale{max(low, 0), min(high, 100), plotBottom, plotTop},
	}
	c.YTicks = c.y.ticks()
	return c
}

func (c *chart) point(x, score float64) point { return point{c.x.at(x), c.y.at(100 * score)} }

// curveChart shows the score of plain votes by size, in its confidence band.
func curveChart(s *Summary) *chart {
	var bounds []float64
	for _, p := range s.Curve {
		bounds = append(bounds, p.Low, p.High)
	}
	c := newChart(s, "Samples in the vote", float64(largestVote(s.Options).Size)+0.5, append(bounds, s.Baseline)...)
	c.Baseline = new(c.point(0, s.Baseline).Y)
	curve := line{Name: "all"}
	for i, o := range inMode(s, curve.Name) {
		x := float64(o.Size)
		curve.Points = append(curve.Points, c.point(x, o.Score.Value))
		c.Band = slices.Insert(c.Band, i, c.point(x, o.Score.Low), c.point(x, o.Score.High))
		if i == 0 || c.x.at(x)-c.XTicks[len(c.XTicks)-1].At > 18 {
			c.XTicks = append(c.XTicks, tick{c.x.at(x), strconv.Itoa(o.Size)})
		}
	}
	c.Lines = []line{curve}
	return c
}

// costChart shows each mode's score against the samples that it draws.
func costChart(s *Summary) *chart {
	scores := []float64{s.Baseline}
	for _, o := range s.Options {
		scores = append(scores, o.Score.Value)
	}
	c := newChart(s, "Mean samples drawn", float64(largestVote(s.Options).Size)+0.5, scores...)
	for _, mode := range []string{"all", "cheap", "adaptive", "lead=2"} {
		l := line{Name: mode}
		for _, o := range inMode(s, mode) {
			l.Points = append(l.Points, c.point(o.Samples, o.Score.Value))
		}
		if len(l.Points) > 0 {
			c.Lines = append(c.Lines, l)
		}
	}
	c.Baseline = new(c.point(0, s.Baseline).Y)
	c.XTicks, c.Ring = c.x.ticks(), new(c.point(s.choice.Samples, s.choice.Score.Value))
	return c
}

// agreementChart shows the score at each level of agreement.
func agreementChart(s *Summary) *chart {
	n := float64(len(s.Agreement))
	c := newChart(s, "Agreement", n, 0, 1)
	width := min(36, math.Floor(0.7*(plotRight-plotLeft)/n))
	for i, l := range s.Agreement { // the highest level is first, and goes on the right
		top := c.point(n-float64(i)-0.5, l.Score)
		c.Bars = append(c.Bars, bar{top.X - width/2, top.Y, width, plotBottom - top.Y})
		c.XTicks = append(c.XTicks, tick{top.X, fmt.Sprintf("%.1f", l.MinAgreement)})
	}
	return c
}

// inMode takes a mode's name, or one such as lead=2.
func inMode(s *Summary, mode string) []Option {
	return filter(s.Options, func(o Option) bool { return o.Lead == 0 && mode == o.Mode || mode == fmt.Sprint("lead=", o.Lead) })
}
