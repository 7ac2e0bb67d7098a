package rewards

import (
	"math"
	"slices"
	"sync"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/vm"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/document"
	"github.com/rewardlab/rewardlab/internal/formula"
	"github.com/rewardlab/rewardlab/oracles"
)

type expressionOptions struct {
	Formula string `json:"formula" file:"required"`
}

// scope is what a formula can name.
type scope struct {
	Utility float64           `expr:"utility"`
	Cost    float64           `expr:"cost"`
	Asks    int               `expr:"asks"`
	Action  string            `expr:"action"`
	State   string            `expr:"state"`
	Group   string            `expr:"group"`
	Family  string            `expr:"family"`
	Asked   func(string) bool `expr:"asked"`
	Present func(string) bool `expr:"present"`
}

// formulaFunctions are the built-ins of expr that a formula may call. The rest
// include the clock, which no reward may read.
var formulaFunctions = []string{"abs", "min", "max", "floor", "ceil", "round"}

// expression pays its formula once, when the episode ends. True counts as 1.
func expression(oracle *oracles.Oracle, options expressionOptions) (Term, error) {
	spec := oracle.Env().Spec()
	check := &formulaCheck{spec: spec}
	settings := []expr.Option{expr.Env(scope{}), expr.DisableAllBuiltins()}
	for _, name := range formulaFunctions {
		settings = append(settings, expr.EnableBuiltin(name))
	}
	program, err := formula.Compile(options.Formula, check, settings...)
	if err == nil {
		err = check.finish(program.Node())
	}
	if err != nil {
		return Term{}, document.At("formula").Errorf("%v", err)
	}
	machines := sync.Pool{New: func() any { return newMachine(spec) }}
	return Term{Reads: check.reads, Reward: func(t *envs.Transition) float64 {
		if !t.Done {
			return 0
		}
		m := machines.Get().(*machine)
		defer machines.Put(m)
		return m.run(program, t)
	}}, nil
}

// machine evaluates formulas, one at a time.
type machine struct {
	vm             vm.VM
	scope          scope
	spec           *envs.Spec
	costs          []float64 // by finding
	asked, present envs.Set
}

func newMachine(spec *envs.Spec) *machine {
	m := &machine{spec: spec, costs: make([]float64, len(spec.Findings))}
	for action := range spec.Questions().All() {
		m.costs[spec.Actions[action].Finding] = spec.Actions[action].Cost
	}
	m.scope.Asked = func(name string) bool { return m.asked.Has(slices.Index(spec.Findings, name)) }
	m.scope.Present = func(name string) bool { return m.present.Has(slices.Index(spec.Findings, name)) }
	return m
}

func (m *machine) run(program *vm.Program, t *envs.Transition) float64 {
	s, state := &m.scope, m.spec.States[t.Case.State]
	m.asked, m.present = t.To.Asked, t.Case.Findings
	s.Utility, s.Cost, s.Asks = t.Utility, 0, m.asked.Len()
	for f := range m.asked.All() {
		s.Cost += m.costs[f]
	}
	// Rounded, so that `cost > 0.06` does not hinge on the order of the sum.
	s.Cost = formula.Round(s.Cost)
	s.Action, s.Family = m.spec.Actions[t.Action].Name, m.spec.Families[t.Case.Family].Name
	s.State, s.Group = state.Name, state.Group.String()

	result, err := m.vm.Run(program, s)
	if err != nil {
		return math.NaN()
	}
	switch result := result.(type) {
	case float64:
		return result
	case int:
		return float64(result)
	case bool:
		if result {
			return 1
		}
		return 0
	default:
		return math.NaN()
	}
}
