package rewards

import (
	"math"
	"slices"
	"sync"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/vm"
	"github.com/expr-lang/expr/vm/runtime"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/base/formula"
	"github.com/rewardlab/rewardlab/oracles"
)

type expressionOptions struct {
	Formula string `json:"formula" file:"required"`
}

// scope is what a formula can name.
type scope struct {
	Utility float64             `expr:"utility"`
	Cost    float64             `expr:"cost"`
	Asks    int                 `expr:"asks"`
	Correct bool                `expr:"correct"`
	Action  string              `expr:"action"`
	State   string              `expr:"state"`
	Group   string              `expr:"group"`
	Family  string              `expr:"family"`
	Asked   func(string) bool   `expr:"asked"`
	Present func(string) bool   `expr:"present"`
	Answer  func(string) string `expr:"answer"`
}

// formulaFunctions are the built-ins of expr that a formula may call. The rest
// include the clock, which no reward may read.
var formulaFunctions = []string{"abs", "min", "max", "floor", "ceil", "round"}

// mathFunctions are those that a formula may call, and expr lacks.
var mathFunctions = map[string]func(float64) float64{"exp": math.Exp, "log": math.Log, "sqrt": math.Sqrt}

// ofAnyNumber offers a function to expr, which tells whole numbers from others.
func ofAnyNumber(name string, function func(float64) float64) expr.Option {
	call := func(arguments ...any) (any, error) { return function(runtime.ToFloat64(arguments[0])), nil }
	return expr.Function(name, call, new(func(float64) float64), new(func(int) float64))
}

// expression pays its formula once, when the episode ends. True counts as 1.
func expression(task *oracles.Task, options expressionOptions) (Term, error) {
	spec := task.Spec()
	program, reads, err := compileFormula(spec, options.Formula)
	if err != nil {
		return Term{}, document.At("formula").Errorf("%v", err)
	}
	machines := sync.Pool{New: func() any { return newMachine(spec) }}
	return Term{Reads: reads, Reward: atEnd(func(t *envs.Transition) float64 {
		m := machines.Get().(*machine)
		defer machines.Put(m)
		m.load(t)
		return m.run(program)
	})}, nil
}

func atEnd(reward oracles.Reward) oracles.Reward {
	return func(t *envs.Transition) float64 {
		if !t.Done {
			return 0
		}
		return reward(t)
	}
}

func compileFormula(spec *envs.Spec, text string) (*vm.Program, envs.Reads, error) {
	check := &formulaCheck{spec: spec}
	settings := []expr.Option{expr.Env(scope{}), expr.DisableAllBuiltins()}
	for _, name := range formulaFunctions {
		settings = append(settings, expr.EnableBuiltin(name))
	}
	for name, function := range mathFunctions {
		settings = append(settings, ofAnyNumber(name, function))
	}
	program, err := formula.Compile(text, check, settings...)
	if err == nil {
		err = check.finish(program.Node())
	}
	return program, check.reads, err
}

// prices holds the cost of each finding.
type prices []float64

func pricesOf(spec *envs.Spec) prices {
	costs := make(prices, len(spec.Findings))
	for action := range spec.Questions().All() {
		costs[spec.Actions[action].Finding] = spec.Actions[action].Cost
	}
	return costs
}

// of is rounded, so that `cost > 0.06` does not hinge on the order of the sum.
func (p prices) of(findings envs.Set) (cost float64) {
	for f := range findings.All() {
		cost += p[f]
	}
	return formula.Round(cost)
}

// machine evaluates formulas, on one finished episode at a time.
type machine struct {
	vm     vm.VM
	scope  scope
	spec   *envs.Spec
	prices prices
	asked  envs.Set
	hidden envs.Case
}

func newMachine(spec *envs.Spec) *machine {
	m := &machine{spec: spec, prices: pricesOf(spec)}
	m.scope.Asked = func(name string) bool { return m.asked.Has(slices.Index(spec.Findings, name)) }
	m.scope.Present = func(name string) bool { return m.hidden.Findings.Has(slices.Index(spec.Findings, name)) }
	m.scope.Answer = func(name string) string {
		finding := slices.Index(spec.Findings, name)
		return spec.Values(finding)[spec.Value(m.hidden, finding)]
	}
	return m
}

func (m *machine) load(t *envs.Transition) {
	s := &m.scope
	state := &m.spec.States[t.Case.State]
	m.asked = t.To.Asked
	m.hidden = t.Case
	s.Utility = t.Utility
	s.Cost = m.prices.of(m.asked)
	s.Asks = m.asked.Len()
	s.Correct = state.Correct.Has(t.Action)
	s.Action = m.spec.Actions[t.Action].Name
	s.Family = m.spec.Families[t.Case.Family].Name
	s.State = state.Name
	s.Group = state.Group.String()
}

// run returns NaN for a formula that fails.
func (m *machine) run(program *vm.Program) float64 {
	result, err := m.vm.Run(program, &m.scope)
	if err != nil {
		return math.NaN()
	}
	switch result := result.(type) {
	case float64:
		return result
	case int:
		return float64(result)
	case bool:
		return indicator(result)
	default:
		return math.NaN()
	}
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
