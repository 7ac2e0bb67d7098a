package live

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/envs"
)

// fitted returns an encoder whose sample has an episode of one move from each observation.
func fitted(observations ...string) *encoder {
	sample := lo.Map(observations, func(observation string, _ int) trace {
		return trace{results: []result{{observation: observation}, {observation: "0"}}, moves: []string{"a"}}
	})
	return newEncoder(sample, newOutputs([]string{"a", "b"}, nil))
}

func factsIn(e *encoder, observation string) []digest {
	return e.factsOf(new(reading), &result{observation: observation})
}

// inputsAfter takes a first observation, and then each move with its answer.
func inputsAfter(e *encoder, first string, steps ...string) []int32 {
	m := memory{first: factsIn(e, first)}
	now := m.first
	for _, step := range lo.Chunk(steps, 2) {
		now = factsIn(e, step[1])
		e.remember(&m, step[0], now)
	}
	return e.appendInputs(nil, &m, now)
}

func TestNearNumbersShareMoreFactsThanFarOnesInAnyUnit(t *testing.T) {
	for _, unit := range []float64{1e-6, 1, 1e6} {
		at := func(x float64) string { return fmt.Sprintf(`{"level":%v}`, (300+x)*unit+unit/7) }
		e := fitted(lo.Times(256, func(i int) string { return at(float64(i) / 256) })...)
		shared := func(a, b float64) int { return len(lo.Intersect(factsIn(e, at(a)), factsIn(e, at(b)))) }
		assert.Greater(t, shared(0.01, 0.05), shared(0.01, 0.3))
		assert.Greater(t, shared(0.01, 0.3), shared(0.01, 0.9))
		assert.NotEqual(t, factsIn(e, at(2)), factsIn(e, at(20)), "outside the sample")
	}
}

func TestEachWholeNumberIsToldFromEveryOther(t *testing.T) {
	e := fitted("0", "250", "499")
	all := lo.UniqMap(lo.Range(500), func(n, _ int) string { return fmt.Sprint(factsIn(e, fmt.Sprint(n))) })
	assert.Len(t, all, 500)
}

func TestAFactGoesByItsFieldAndNotByTheOrderOfFields(t *testing.T) {
	e := fitted("0")
	assert.Equal(t, factsIn(e, `{"a":"x","b":[true,null]}`), factsIn(e, `{"b":[true,null],"a":"x"}`))
	assert.Empty(t, lo.Intersect(factsIn(e, `{"a":"red"}`), factsIn(e, `{"b":"red"}`)))
	assert.NotEqual(t, factsIn(e, `"left not right"`), factsIn(e, `"right not left"`))
	assert.NotEmpty(t, lo.Intersect(factsIn(e, `"It is Broken."`), factsIn(e, `"broken"`)))
}

func TestAPackedArrayReadsAsItsList(t *testing.T) {
	var data []byte
	for _, number := range []float32{0.5, 0, -2.25} {
		data = binary.LittleEndian.AppendUint32(data, math.Float32bits(number))
	}
	packed := fmt.Sprintf(`{"x":{"$float32":%q}}`, base64.StdEncoding.EncodeToString(data))
	assert.JSONEq(t, `{"x":[0.5,0,-2.25]}`, readable(packed))
	e := fitted(packed)
	assert.Equal(t, factsIn(e, readable(packed)), factsIn(e, packed))
}

func TestThePolicyRemembersWhichActionHadWhichAnswer(t *testing.T) {
	e := fitted(`"start"`)
	const yes, no, done = `"yes"`, `"no"`, `"done"`
	var all []string
	for _, answers := range [][2]string{{yes, yes}, {yes, no}, {no, yes}, {no, no}} {
		inputs := inputsAfter(e, `"start"`, "a", answers[0], "b", answers[1], "c", done)
		all = append(all, fmt.Sprint(inputs))
	}
	assert.Len(t, lo.Uniq(all), 4)
	assert.NotEqual(t, inputsAfter(e, `"pen"`, "a", done), inputsAfter(e, `"ink"`, "a", done))
}

func TestTheInputsOfALongEpisodeStayFewAndInRange(t *testing.T) {
	e := fitted(`"start"`)
	var steps []string
	for i := range 2000 {
		steps = append(steps, fmt.Sprint("move", i), fmt.Sprintf(`"answer number %d"`, i))
	}
	inputs := inputsAfter(e, `"start"`, steps...)
	assert.Less(t, len(inputs), maxRemembered+50)
	assert.Less(t, int(lo.Max(inputs)), e.width())
}

func TestAnActionOfOneCaseTakesASpareOutput(t *testing.T) {
	sample := lo.Times(4, func(i int) trace {
		open := []string{fmt.Sprint("answer ", i), "pass"}
		return trace{probe: probe{Case: envs.Case{Detail: uint64(i)}}, results: []result{{open: open}}}
	})
	o := newOutputs(nil, sample)
	assert.Equal(t, []string{"pass"}, o.names)

	m, err := o.menuOf([]string{"new", "pass", "newer"})
	require.NoError(t, err)
	assert.Equal(t, []uint64{0b111}, m.legal)
	assert.Equal(t, []int{1, 0, 2}, lo.Times(3, m.placeOf))
	_, err = o.menuOf(lo.Times(o.spare+1, func(i int) string { return fmt.Sprint(i) }))
	assert.ErrorContains(t, err, "no room")
}
