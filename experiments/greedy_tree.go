package experiments

import (
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
)

// maxTreeViews bounds the time that a language model spends on one greedy evaluation.
const maxTreeViews = 4096

// treeTensor names the tree among a run's stored weights.
const treeTensor = "greedy_actions"

// greedyTree holds a language model's most likely action at each view that those actions reach.
// It is read a turn at a time, since the model is slow on one view alone. A run stores the
// actions in that order, so that its decisions can be shown without loading the model.
type greedyTree struct {
	inOrder []int
	byView  map[agent.View]int
}

// Greedy implements [chooser].
func (t *greedyTree) Greedy(view agent.View) (int, error) {
	action, reached := t.byView[view]
	if !reached {
		return 0, errors.New("the environment's graph leads to a state that its posterior rules out")
	}
	return action, nil
}

// frontier is the views that one more turn has reached, each with the first steps that led there.
type frontier struct {
	views     []agent.View
	histories [][]*envs.Transition
	known     map[agent.View]bool // those of earlier turns too
}

// Histories implements [agent.Past].
func (f *frontier) Histories() [][]*envs.Transition { return f.histories }

func (f *frontier) add(view agent.View, history []*envs.Transition) {
	if !f.known[view] {
		f.known[view] = true
		f.views = append(f.views, view)
		f.histories = append(f.histories, history)
	}
}

// readGreedyTree returns nil for a tree of more than maxTreeViews.
func (c *Condition) readGreedyTree(reader agent.Reader, updates int) (*greedyTree, error) {
	if !c.task.CanWalk() {
		return nil, nil
	}
	turn := new(frontier)
	reader.Begin(agent.Plan{Episodes: maxTreeViews, Temperature: 1, Past: turn})
	return c.growGreedyTree(turn, updates, func() ([]int, error) {
		rows := make([]int32, len(turn.views))
		if err := reader.Predict(turn.views, rows); err != nil {
			return nil, err
		}
		return lo.Map(rows, func(row int32, _ int) int { return reader.Likeliest(row) }), nil
	})
}

// growGreedyTree sets the frontier to each turn's views, and has choose give their actions.
func (c *Condition) growGreedyTree(turn *frontier, updates int, choose func() ([]int, error)) (*greedyTree, error) {
	tree := &greedyTree{byView: map[agent.View]int{}}
	turn.known = map[agent.View]bool{}
	roots := lo.FlatMap(c.evaluatedOn(), func(task *oracles.Task, _ int) []envs.Class { return task.Roots() })
	for _, root := range roots {
		turn.add(agent.View{State: c.env.Start(root.Case), Phase: c.schedule.FirstAfter(updates)}, nil)
	}
	for len(turn.views) > 0 {
		if len(turn.known) > maxTreeViews {
			return nil, nil
		}
		actions, err := choose()
		if err != nil {
			return nil, err
		}
		next := frontier{known: turn.known}
		for i, view := range turn.views {
			tree.byView[view] = actions[i]
			c.addOutcomes(&next, view, turn.histories[i], actions[i])
		}
		tree.inOrder = append(tree.inOrder, actions...)
		*turn = next
	}
	return tree, nil
}

// addOutcomes adds the views that an action can lead to.
func (c *Condition) addOutcomes(next *frontier, from agent.View, history []*envs.Transition, action int) {
	if from.Phase.Stops(action, c.spec.Questions()) {
		next.add(agent.View{State: from.State, Phase: agent.Exploiting}, history)
		return
	}
	var outcomes []envs.Class
	for _, task := range c.evaluatedOn() {
		cases := task.Cases()
		outcomes = cases.Split(outcomes, cases.Posterior(nil, from.State), from.State, action)
	}
	for _, class := range outcomes {
		step := &envs.Transition{Case: class.Case, From: from.State, Action: action}
		c.env.Step(step)
		if !step.Done {
			// The greedy policy begins each turn in its first phase, so this one has no other.
			phase := lo.Ternary(from.Phase == agent.Joint, agent.Joint, agent.Exploring)
			next.add(agent.View{State: step.To, Phase: phase}, append(slices.Clip(history), step))
		}
	}
}

func (t *greedyTree) tensors() []results.Tensor {
	if t == nil {
		return nil
	}
	values := lo.Map(t.inOrder, func(action, _ int) float32 { return float32(action) })
	return []results.Tensor{{Name: treeTensor, Shape: []int{len(values)}, Values: values}}
}

// storedGreedyTree rebuilds the tree of a run's last evaluation. Its errors follow "the weights".
func (c *Condition) storedGreedyTree(weights []results.Tensor) (*greedyTree, error) {
	stored, found := lo.Find(weights, func(t results.Tensor) bool { return t.Name == treeTensor })
	if !found {
		return nil, fmt.Errorf("hold no decision tree, since the model's has over %d decisions; "+
			"the table `episodes` has some of its episodes", maxTreeViews)
	}
	left := lo.Map(stored.Values, func(value float32, _ int) int { return int(value) })
	turn := new(frontier)
	return c.growGreedyTree(turn, c.settings.Train.Updates, func() ([]int, error) {
		for i, view := range turn.views {
			if i >= len(left) || left[i] < 0 || !c.env.Legal(view.State).Has(left[i]) {
				return nil, errors.New("do not fit its environment")
			}
		}
		actions := left[:len(turn.views)]
		left = left[len(turn.views):]
		return actions, nil
	})
}
