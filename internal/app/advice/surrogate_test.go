package advice

import (
	"math/rand/v2"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/diff/fd"
)

// fitted has noisy scores of a hill along the first of three sides, and generations that are lucky in turn.
func fitted() *surrogate {
	random := rand.New(rand.NewPCG(1, 2))
	s := &surrogate{parameters: usualParameters(3)}
	var scores []float64
	for i := range 80 {
		point := lo.Times(3, func(int) float64 { return random.Float64() })
		luck := float64(i/10%2) - 0.5
		s.points = append(s.points, point)
		s.generations = append(s.generations, i/10)
		scores = append(scores, hill(point[0])+luck+0.1*random.NormFloat64())
	}
	for range 3 {
		s.fit(scores)
	}
	return s
}

func hill(place float64) float64 { return 1 - 8*(place-0.6)*(place-0.6) }

func TestTheSlopeOfTheSurpriseIsItsGradient(t *testing.T) {
	s := fitted()
	at := []float64{0.3, -1, -2, -0.5, 0.2, 1}
	expected := fd.Gradient(nil, s.surprise, at, &fd.Settings{Formula: fd.Central})
	slope := make([]float64, len(at))
	s.surprise(at)
	s.slopeOfSurprise(slope, at)
	assert.InDeltaSlice(t, expected, slope, 1e-4)
}

func TestASurrogateSeesThroughLuckAndSidesThatDoNotMatter(t *testing.T) {
	s := fitted()
	top, _ := s.predict([]float64{0.6, 0.5, 0.5})
	for _, place := range []float64{0.1, 0.3, 0.9} {
		mean, _ := s.predict([]float64{place, 0.2, 0.9})
		assert.InDelta(t, hill(place)-1, mean-top, 0.15)
	}
	assert.Greater(t, min(s.scales[1], s.scales[2]), 3*s.scales[0])
}
