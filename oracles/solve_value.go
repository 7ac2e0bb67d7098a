package oracles

import (
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/cache"
	"github.com/rewardlab/rewardlab/internal/base/numbering"
)

// This file solves for the value alone, which lets a solver pass over much. No question can gain more
// than knowing the hidden state would. And a question about noise only uses up a turn, so the states
// that differ in nothing else share all their probabilities, and are solved together as a block.

// solveValue is [Solve] for [Value]. It also returns the best expected utility at each node of the
// evidence, if it has found those on the way.
func (o *Oracle) solveValue(graph envs.Graph) (bestUtilities []float64, err error) {
	env := o.Env()
	p := newPass(env, graph, []Reward{Value}, [][]float64{{1}})
	o.Solution = p.solution(0)
	o.evidence = withoutNoise(graph)
	induct := p.induct
	if interview, ok := env.(envs.Interview); ok {
		for _, utilities := range interview.Utilities() {
			p.ceilings = append(p.ceilings, slices.Max(utilities))
		}
		if numberingOf(graph) != nil && !noiseCanWin(o.spec) {
			blocks := newBlockPass(p, interview, o.evidence)
			induct = blocks.induct
			bestUtilities = blocks.bestUtilities
		}
	}
	solve := func() error { return backwards(env, graph, induct) }
	if _, isFiled := env.(envs.Filed); !isFiled { // Its version may not change with its code.
		return bestUtilities, solve()
	}
	tables := [][]byte{p.action, cache.BytesOf(p.value), cache.BytesOf(bestUtilities)}
	return bestUtilities, cache.Fill("oracle "+o.spec.Version, solve, tables...)
}

// withoutNoise returns the graph itself if it cannot tell noise from evidence.
func withoutNoise(graph envs.Graph) envs.Graph {
	if noisy, ok := graph.(interface{ WithoutNoise() envs.Graph }); ok {
		return noisy.WithoutNoise()
	}
	return graph
}

// noiseCanWin reports whether the oracle may ask about noise, which it does where that is free and wins a tie.
func noiseCanWin(spec *envs.Spec) bool {
	const clearly = 1e3 * tie
	for family := range spec.Families {
		noise := spec.Questions() &^ spec.RelevantQuestions(family)
		for question := range (noise &^ spec.Families[family].Deferred).All() {
			if spec.Actions[question].Cost < clearly {
				return true
			}
		}
	}
	return false
}

// blockShape lays out the nodes of a block.
type blockShape struct {
	noise []int // how much was asked at each node
	first []int // the first node at which each amount was
}

// shapesOf returns a shape for each family, and each number of questions left before any noise is asked.
func shapesOf(numbers *numbering.Numbering) [][]blockShape {
	shapes := make([][]blockShape, len(numbers.Families))
	for family := range shapes {
		for left := range numbers.Questions + 1 {
			shape := blockShape{noise: numbers.Families[family].NoiseWords(left)}
			for amount := range slices.Max(shape.noise) + 1 {
				shape.first = append(shape.first, slices.Index(shape.noise, amount))
			}
			shapes[family] = append(shapes[family], shape)
		}
	}
	return shapes
}

// blockPass is a backward induction for the value, block by block.
type blockPass struct {
	*pass
	spec          *envs.Spec
	utilities     [][]float64 // by hidden state and commit
	relevant      []envs.Set  // the questions of each family
	numbers       *numbering.Numbering
	shapes        [][]blockShape
	evidence      envs.Graph // has a node for each block
	bestUtilities []float64
}

func newBlockPass(p *pass, env envs.Interview, evidence envs.Graph) *blockPass {
	spec := env.Spec()
	numbers := numberingOf(p.graph)
	return &blockPass{
		pass:          p,
		spec:          spec,
		utilities:     env.Utilities(),
		relevant:      lo.Times(len(spec.Families), spec.RelevantQuestions),
		numbers:       numbers,
		shapes:        shapesOf(numbers),
		evidence:      evidence,
		bestUtilities: make([]float64, evidence.Len()),
	}
}

// choice is the best action so far, with its value.
type choice struct {
	action int
	value  float64
}

func (c *choice) consider(action int, value float64) {
	if value > c.value+tie {
		*c = choice{action, value}
	}
}

// induct solves the blocks from first up to end, last to first.
func (p *blockPass) induct(first, end int) error {
	look := new(lookahead)
	var best []choice // by the amount of noise asked
	for end > first {
		state, _ := p.graph.Visit(end - 1)
		state.Asked &= envs.Set(p.numbers.Families[state.Family].Tracked)
		state.Turn = int32(state.Asked.Len())
		left := p.numbers.Questions - int(state.Turn)
		shape := &p.shapes[state.Family][left]

		commit := p.bestCommit(look.at(p.graph, state))
		best = best[:0]
		for range shape.first {
			best = append(best, commit)
		}
		if left > 0 {
			p.considerQuestions(look, best[:min(len(best), left)], &p.shapes[state.Family][left-1])
		}

		end -= len(shape.noise)
		for i, amount := range shape.noise {
			p.value[end+i] = best[amount].value
			p.action[end+i] = uint8(best[amount].action)
		}
		p.bestUtilities[p.evidence.Node(state)] = commit.value
	}
	return nil
}

func (p *blockPass) bestCommit(look *lookahead) choice {
	best := choice{value: math.Inf(-1)}
	for commit := range p.utilities[0] {
		utility := 0.0
		for i := range look.posterior {
			utility += look.posterior[i].P * p.utilities[look.posterior[i].State][commit]
		}
		best.consider(commit, utility)
	}
	return best
}

// considerQuestions improves the best choice for each amount of noise that leaves a turn to ask in.
// The blocks that the questions lead to have the next shape.
func (p *blockPass) considerQuestions(look *lookahead, best []choice, next *blockShape) {
	state := look.step.From
	ceiling := p.ceiling(look)
	for question := range (p.env.Legal(state) & p.relevant[state.Family]).All() {
		// The most noise leaves the fewest turns, and so the least value.
		if ceiling-p.spec.Actions[question].Cost <= best[len(best)-1].value {
			continue
		}
		paid := p.ask(look, question)
		for amount := range best {
			value := paid
			for _, answer := range look.next {
				value += answer.p * p.value[answer.node+next.first[amount]]
			}
			best[amount].consider(question, value)
		}
	}
}

// ask is [lookahead.weigh] for a question's value. It takes the step just once for each answer.
func (p *blockPass) ask(look *lookahead, question int) (paid float64) {
	about := &p.spec.Actions[question]
	look.outcomes = p.graph.Split(look.outcomes[:0], look.posterior, look.step.From, question)
	look.next = look.next[:0]
	for i := range look.outcomes {
		outcome := &look.outcomes[i]
		paid -= outcome.P * about.Cost
		look.reach(p.spec.Value(outcome.Case, about.Finding), outcome.P) // The answer stands in for its node.
	}
	look.step.Action = question
	for i, answer := range look.next {
		look.step.Case = p.spec.WithValue(look.posterior[0].Case, about.Finding, answer.node)
		p.env.Step(&look.step)
		look.next[i].node = p.graph.Node(look.step.To)
	}
	return paid
}
