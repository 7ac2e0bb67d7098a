package envs

import "slices"

// patternTable holds the probability that a case is of one family, is in a state, and fits a
// pattern. A pattern has a digit for each of the family's listed findings: 0 if it leaves
// the finding open, and else 1 more than its value.
type patternTable struct {
	spec   *Spec
	listed Set
	states int
	joint  []float64                  // by pattern and state
	stride [MaxActions]int            // the place value of each finding's digit
	sums   [MaxActions / 8][256]int32 // sums of strides, for each byte of a Set
}

func countPatterns(spec *Spec, findings Set) float64 {
	count := 1.0
	for f := range findings.All() {
		count *= float64(1 + len(spec.Values(f)))
	}
	return count
}

// tabulate starts from the patterns that fix every finding, and fills in the rest one digit at a time.
func (m *familyModel) tabulate() *patternTable {
	t := &patternTable{spec: m.spec, listed: m.listed, states: len(m.spec.States)}
	place := 1
	// The last finding moves fastest, as it does among a graph's nodes. So a solver reads the table in order.
	for _, f := range slices.Backward(slices.Collect(m.listed.All())) {
		t.stride[f] = place
		place *= 1 + len(m.spec.Values(f))
	}
	for i := range t.sums {
		for set := Set(1); set < 256; set++ {
			t.sums[i][set] = t.sums[i][set&(set-1)] + int32(t.stride[8*i+set.First()])
		}
	}
	t.joint = make([]float64, place*t.states)
	for _, class := range m.classes {
		t.joint[t.find(class.Case, class.Known)+class.State] = class.P
	}
	for f := range m.listed.All() {
		t.sumOut(f)
	}
	return t
}

// sumOut fills in the patterns that leave a finding open.
func (t *patternTable) sumOut(finding int) {
	run := t.stride[finding] * t.states
	for block := range slices.Chunk(t.joint, run*(1+len(t.spec.Values(finding)))) {
		open := block[:run]
		copy(open, block[run:])
		for first := 2 * run; first < len(block); first += run {
			for i, p := range block[first:][:run] {
				open[i] += p
			}
		}
	}
}

// find returns where the table has the first state of the pattern that fixes some of a case's findings.
func (t *patternTable) find(c Case, fixed Set) int {
	fixed &= t.listed
	pattern := t.sumOfStrides(fixed, fixed&c.Findings)
	if c.Detail != 0 {
		for f := range fixed.All() {
			pattern += t.stride[f] * (t.spec.Value(c, f) &^ 1)
		}
	}
	return pattern * t.states
}

// sumOfStrides sums the place values of the findings in two sets.
func (t *patternTable) sumOfStrides(a, b Set) int {
	total := t.sums[0][uint8(a)] + t.sums[0][uint8(b)] + t.sums[1][uint8(a>>8)] + t.sums[1][uint8(b>>8)] +
		t.sums[2][uint8(a>>16)] + t.sums[2][uint8(b>>16)]
	// Few environments have so many.
	for i := uint(3); i < uint(len(t.sums)) && (a|b)>>(8*i) != 0; i++ {
		total += t.sums[i][uint8(a>>(8*i))] + t.sums[i][uint8(b>>(8*i))]
	}
	return int(total)
}
