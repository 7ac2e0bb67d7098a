package oracles

import (
	"iter"
	"math"
	"slices"

	"github.com/rewardlab/rewardlab/envs"
)

// Branch is a state that a policy reaches, and all that follows from there.
type Branch struct {
	State        envs.InfoState
	P            float64 // of reaching it, over all cases
	Action       int
	OracleAction int
	// Loss is P times what Action gives up against the oracle's, were the oracle to
	// play on. Over a whole tree the losses sum to the policy's regret. One is negative only
	// where a table has too few rows for the oracle to ask.
	Loss     float64
	Children []*Branch
}

// All yields the branch and everything under it, parents first.
func (b *Branch) All() iter.Seq[*Branch] {
	return func(yield func(*Branch) bool) { b.visit(yield) }
}

func (b *Branch) visit(yield func(*Branch) bool) bool {
	return yield(b) && !slices.ContainsFunc(b.Children, func(child *Branch) bool { return !child.visit(yield) })
}

const maxBranches = 1 << 20

// Tree returns a policy's decision tree from each starting state. Of a table it is always that on
// the training rows.
func (o *Oracle) Tree(policy envs.Policy) ([]*Branch, error) {
	builder := treeBuilder{Oracle: o, policy: policy}
	roots := builder.grow(o.graph.Roots(), func(c envs.Case) (envs.InfoState, bool) { return o.Env().Start(c), true })
	if builder.branches > maxBranches {
		return nil, ErrTreeTooLarge
	}
	return roots, nil
}

type treeBuilder struct {
	*Oracle
	policy   envs.Policy
	branches int
}

// grow sorts classes by the state that each arrives at, and makes a branch of each.
func (b *treeBuilder) grow(classes []envs.Class, arrive func(envs.Case) (envs.InfoState, bool)) []*Branch {
	spec := b.spec
	var branches []*Branch
	var reaching [][]envs.Class
	for _, class := range classes {
		state, goesOn := arrive(class.Case)
		if !goesOn || b.branches > maxBranches {
			continue
		}
		i := slices.IndexFunc(branches, func(branch *Branch) bool { return branch.State == state })
		if i < 0 {
			i = len(branches)
			branches = append(branches, &Branch{State: state})
			reaching = append(reaching, nil)
			b.branches++
		}
		branches[i].P += class.P
		reaching[i] = append(reaching[i], class)
	}
	for i, branch := range branches {
		branch.Action = b.policy(branch.State)
		branch.OracleAction = b.Action(branch.State)
		branch.Loss = b.lossAt(branch)
		branch.Children = b.grow(
			b.graph.Split(nil, reaching[i], branch.State, branch.Action),
			func(c envs.Case) (envs.InfoState, bool) {
				step := envs.Transition{Case: c, From: branch.State, Action: branch.Action}
				b.Env().Step(&step)
				return step.To, !step.Done
			},
		)
		slices.SortStableFunc(branch.Children, func(a, b *Branch) int {
			return orderAnswers(spec, branch.State, a.State, b.State)
		})
	}
	return branches
}

func (b *treeBuilder) lossAt(branch *Branch) float64 {
	if branch.Action == branch.OracleAction {
		return 0
	}
	gap := b.V(branch.State) - b.Q(branch.State, branch.Action)
	if math.Abs(gap) <= tie {
		return 0
	}
	return branch.P * gap
}

// orderAnswers puts yes before no, and named values in their own order.
func orderAnswers(spec *envs.Spec, from, a, b envs.InfoState) int {
	named := a.Asked &^ from.Asked & spec.Named()
	if named != 0 {
		return spec.Value(a.Seen(), named.First()) - spec.Value(b.Seen(), named.First())
	}
	return b.Present.Len() - a.Present.Len()
}

// Departures returns the states at which a policy loses value against the oracle, in the order of its
// tree. A state that several paths reach has the sum of their P and Loss. None has children.
func (o *Oracle) Departures(policy envs.Policy) (departures []*Branch, err error) {
	roots, err := o.Tree(policy)
	byState := map[envs.InfoState]*Branch{}
	for _, root := range roots {
		for branch := range root.All() {
			switch first := byState[branch.State]; {
			case branch.Loss <= 0:
			case first != nil:
				first.P += branch.P
				first.Loss += branch.Loss
			default:
				alone := *branch
				alone.Children = nil // Without them, the rest of the tree can be freed.
				byState[branch.State] = &alone
				departures = append(departures, &alone)
			}
		}
	}
	return departures, err
}
