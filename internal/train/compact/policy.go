// Package compact makes a policy of a small network, and a critic of another. It turns
// views into the network's inputs, runs each distinct view once, and keeps the reference.
package compact

import (
	"slices"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/kernels"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/network"
)

// maxReservedRows bounds the room that a batch sets aside at first. Most runs never
// need more, and the batches of the others grow.
const maxReservedRows = 512

// Shape lays out the network for an environment. After the environment's own inputs come
// the phase and, if asked for, one for each number of turns used.
func Shape(spec *envs.Spec, hidden []int, turnInput bool) network.Shape {
	inputs := spec.Inputs + 1
	if turnInput {
		inputs += spec.MaxTurns
	}
	return network.NewShape(inputs, hidden, len(spec.Actions))
}

// Policy is a network as an [agent.Policy].
type Policy struct {
	env     envs.Sight
	network network.Network
	start   network.Network
	adam    *network.Adam // made on first use

	*workspace
	plan           agent.Plan
	firstRow       int  // of the last turn
	outdated       bool // whether the weights have changed since the batch was run
	referenceKnown bool // whether the reference has looked up this batch
	assessment     agent.Assessment
}

// New returns a policy that starts as a copy of a network. That network is its
// reference. It is only read, so many policies can share it.
func New(env envs.Sight, start network.Network) *Policy {
	return &Policy{env: env, network: start.Clone(), start: start}
}

// Network returns the policy's own network, and no copy.
func (p *Policy) Network() network.Network { return p.network }

// Clone implements [agent.Policy].
func (p *Policy) Clone() agent.Policy {
	clone := New(p.env, p.network)
	clone.start = p.start
	return clone
}

// Begin implements [agent.Actor].
func (p *Policy) Begin(plan agent.Plan) {
	rows := plan.Episodes
	if plan.Learning {
		rows *= p.env.Spec().MaxTurns + 1 // A two-phase episode also decides to stop.
	}
	rows = min(rows, maxReservedRows)
	if p.workspace == nil {
		p.workspace = newWorkspace(p.env, p.network.Shape)
	}
	if plan.Learning {
		p.views.reserve()
	}
	if p.batch == nil || p.batch.reserved < rows {
		p.batch = newViewBatch(p.views, p.network.Shape, rows)
	}
	p.batch.reset()
	p.plan = plan
	p.outdated = false
	p.referenceKnown = false
}

// Predict implements [agent.Actor].
func (p *Policy) Predict(views []agent.View, rows []int32) error {
	if !p.plan.Learning {
		p.batch.reset()
	}
	p.firstRow = p.batch.Rows()
	p.batch.addDistinct(views, rows)
	return p.batch.Forward(p.network, p.firstRow, p.plan.Temperature)
}

// Sample implements [agent.Actor].
func (p *Policy) Sample(picks []kernels.Pick) { p.batch.Sample(p.firstRow, picks) }

// Greedy implements [agent.Actor].
func (p *Policy) Greedy(view agent.View) (int, error) {
	p.Begin(agent.Plan{Episodes: 1, Temperature: 1})
	p.batch.fill([]agent.View{view})
	err := p.batch.Forward(p.network, 0, 1)
	return p.batch.Greedy(0), err
}

// Assess implements [agent.Policy].
func (p *Policy) Assess(choices []agent.Choice) (agent.Assessment, error) {
	if err := p.lookUpReference(); err != nil {
		return agent.Assessment{}, err
	}
	if err := p.refresh(); err != nil {
		return agent.Assessment{}, err
	}
	now := &p.assessment
	now.LogProbs = resize(now.LogProbs, len(choices))
	now.ReferenceLogProbs = resize(now.ReferenceLogProbs, len(choices))
	now.Entropies = resize(now.Entropies, len(choices))
	p.batch.Assess(choices, now.LogProbs, now.Entropies)
	p.reference.assess(choices, p.batch.numbers, now.ReferenceLogProbs)
	return *now, nil
}

func (p *Policy) lookUpReference() error {
	if p.referenceKnown {
		return nil
	}
	if p.reference == nil {
		p.reference = newReference(p.views, p.shape, p.batch.reserved)
	}
	p.referenceKnown = true
	return p.reference.lookUp(p.start, p.batch.numbers, p.plan.Temperature)
}

// refresh runs the batch again if the weights have changed since it was last run.
func (p *Policy) refresh() error {
	if !p.outdated {
		return nil
	}
	p.outdated = false
	return p.batch.Forward(p.network, 0, p.plan.Temperature)
}

// Learn implements [agent.Policy].
func (p *Policy) Learn(choices []agent.Choice, slopes agent.Slopes, learningRate float64) (float64, error) {
	if err := p.refresh(); err != nil {
		return 0, err
	}
	if p.gradient == nil {
		p.gradient = network.NewGradient(p.shape, p.batch.reserved)
	}
	if p.adam == nil {
		p.adam = network.NewAdam(p.shape)
	}
	p.gradient.Compute(p.network, p.batch.Batch, choices, slopes)
	p.outdated = true
	return p.adam.Step(p.network, p.gradient, learningRate)
}

// Gradient returns the gradient of the last step, laid out as the weights are.
func (p *Policy) Gradient() []float32 { return p.gradient.Values }

// Passes returns how many rows of the last batch were run through the policy, and
// how many through the reference.
func (p *Policy) Passes() (policy, reference int) { return p.batch.Rows(), len(p.reference.missed) }

// resize returns a list of length n, in the same memory if that is large enough.
func resize[T any](list []T, n int) []T {
	return slices.Grow(list[:0], max(n, maxReservedRows))[:n]
}
