package eval

import "math"

// z is the normal quantile for a 95% interval.
const z = 1.959964

// An Estimate is a figure with its 95% confidence interval.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// A series sums one figure for each question. Questions are the independent
// observations: more orderings of the same samples are not more evidence.
type series struct{ n, sum, squares float64 }

func (s *series) add(x float64) {
	s.n++
	s.sum += x
	s.squares += x * x
}

// share estimates the mean of figures from 0 to 1.
func (s series) share() Estimate { return s.estimate(0, 1) }

// difference estimates the mean of paired differences, from -1 to 1.
func (s series) difference() Estimate { return s.estimate(-1, 1) }

// estimate adds imaginary observations at both extremes before taking the usual
// interval, so that a few questions which happen to agree cannot pass for
// certainty. For right-or-wrong figures this is the Agresti-Coull interval. For
// differences the weight is spread over the four pairs of right and wrong.
func (s series) estimate(least, most float64) Estimate {
	weight, middle := z*z, (least+most)/2
	n := s.n + weight
	centre := (s.sum + weight*middle) / n
	variance := (s.squares+weight/2)/n - centre*centre
	margin := z * math.Sqrt(variance/n)
	mean := s.sum / s.n
	return Estimate{
		Value: round(mean),
		Low:   round(min(mean, max(least, centre-margin))),
		High:  round(max(mean, min(most, centre+margin))),
	}
}

// round keeps four decimals, and turns a negative zero into zero.
func round(x float64) float64 { return math.Round(x*1e4)/1e4 + 0 }

// roundDollars keeps nine decimals, as prices do.
func roundDollars(x float64) float64 { return math.Round(x*1e9) / 1e9 }
