package compact

import (
	"math/rand/v2"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/network"
)

// Critic is a network that learns the return to expect from a view. It sees what the
// policy sees, and shares no weights with it.
type Critic struct {
	network  network.Network
	batch    *viewBatch
	gradient *network.Gradient
	adam     *network.Adam

	// These have an entry for each view.
	values []float32
	slopes []float32
}

// NewCritic returns a critic with random weights, whose values are all near 0.
// It has the inputs and the hidden layers of the policy's shape.
func NewCritic(env envs.Sight, policy network.Shape, source rand.Source) *Critic {
	hidden := lo.Map(policy[:len(policy)-1], func(layer network.Layer, _ int) int { return layer.Outputs })
	shape := network.NewShape(policy[0].Inputs, hidden, 1)
	views := newCatalogue(shape)
	views.begin(env, envs.Coarse.Observed)
	views.reserve()
	return &Critic{
		network:  network.New(shape, source),
		batch:    newViewBatch(views, shape, maxReservedRows),
		gradient: network.NewGradient(shape, maxReservedRows),
		adam:     network.NewAdam(shape),
	}
}

// Values returns the value of each view. The list is valid until the next call of any method.
func (c *Critic) Values(views []agent.View) []float32 {
	c.batch.fill(views)
	c.values = resize(c.values, len(views))
	c.batch.Regress(c.values, c.network)
	return c.values
}

// Learn takes one optimiser step down half the mean squared error. Target i is for the
// view at places[i], among those of the last call of Values.
func (c *Critic) Learn(places []int32, targets []float64, learningRate float64) error {
	c.slopes = resize(c.slopes, len(c.values))
	clear(c.slopes)
	for i, place := range places {
		c.slopes[place] += float32((float64(c.values[place]) - targets[i]) / float64(len(places)))
	}
	c.gradient.ComputeRegression(c.network, c.batch.Batch, c.slopes)
	_, err := c.adam.Step(c.network, c.gradient, learningRate)
	return err
}
