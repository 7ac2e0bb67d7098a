package rewards

import (
	"cmp"
	"slices"
	"sync"

	"github.com/expr-lang/expr/vm"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/oracles"
)

func init() {
	registerBuiltin(
		"rubric",
		"The points of the case's criteria that are met, over its positive points.",
		rubricOptions{},
		notInWorkflows(rubric),
	)
}

const maxPoints = 10

type rubricOptions struct {
	Criteria []Criterion `json:"criteria" file:"required"`
	// The chances that a judge marks a criterion met when it is not, and the reverse.
	FalsePositive float64 `json:"false_positive"`
	FalseNegative float64 `json:"false_negative"`
}

// Criterion applies to the cases that each of its lists, if given, includes.
type Criterion struct {
	Criterion string   `json:"criterion,omitempty"` // in words
	Points    float64  `json:"points" file:"required"`
	Formula   string   `json:"formula" file:"required"`
	Families  []string `json:"families,omitempty"`
	States    []string `json:"states,omitempty"`
}

// Rubric scores a finished episode as InfiMed-ORBIT (arXiv 2510.15859) and
// HealthBench do, with formulas in place of a judge. It is safe for concurrent use.
type Rubric struct {
	options  rubricOptions
	positive envs.Set
	programs []*vm.Program
	applies  [][]envs.Set // by family and state
	named    envs.Reads   // all that the formulas name
	markers  sync.Pool
}

func rubric(task *oracles.Task, options rubricOptions) (Term, error) {
	if err := options.validate(); err != nil {
		return Term{}, err
	}
	spec := task.Spec()
	r := &Rubric{options: options}
	r.markers.New = func() any { return &marker{machine: newMachine(spec), known: map[markKey]Marks{}} }
	reads, err := r.compile(spec)
	if err != nil {
		return Term{}, err
	}
	seen, err := r.assign(task, reads)
	if err != nil {
		return Term{}, err
	}
	return Term{
		Rubric: r,
		Reads:  envs.Reads{Seen: seen, Hidden: r.named.Hidden},
		Reward: atEnd(func(t *envs.Transition) float64 { return r.expected(r.Mark(t)) }),
	}, nil
}

func (o rubricOptions) validate() error {
	count := len(o.Criteria)
	if count == 0 || count > envs.MaxActions {
		return document.At("criteria").Errorf("needs 1 to %d criteria, not %d", envs.MaxActions, count)
	}
	return cmp.Or(
		document.Within(document.At("false_positive"), o.FalsePositive, 0, 1),
		document.Within(document.At("false_negative"), o.FalseNegative, 0, 1),
	)
}

// compile checks each criterion and compiles its formula. It returns the findings that each reads.
func (r *Rubric) compile(spec *envs.Spec) (reads []envs.Reads, err error) {
	for i, c := range r.options.Criteria {
		at := document.At("criteria", i)
		program, named, err := compileFormula(spec, c.Formula)
		if err != nil {
			return nil, at.At("formula").Errorf("%v", err)
		}
		if err := c.validate(spec, at); err != nil {
			return nil, err
		}
		if c.Points > 0 {
			r.positive |= 1 << i
		}
		r.programs = append(r.programs, program)
		r.named.Seen |= named.Seen
		r.named.Hidden |= named.Hidden
		reads = append(reads, named)
	}
	return reads, nil
}

// assign finds the criteria that apply to each kind of case. It returns the asked findings
// that a solver must then tell apart.
func (r *Rubric) assign(task *oracles.Task, reads []envs.Reads) (seen envs.Set, err error) {
	spec := task.Spec()
	for range spec.Families {
		r.applies = append(r.applies, make([]envs.Set, len(spec.States)))
	}
	for _, root := range task.Roots() {
		family := spec.Families[root.Family].Name
		state := spec.States[root.State].Name
		var applies envs.Set
		for i, c := range r.options.Criteria {
			if includes(c.Families, family) && includes(c.States, state) {
				applies |= 1 << i
				seen |= untracked(spec, root.Family, reads[i].Seen)
			}
		}
		if applies != 0 && applies&r.positive == 0 {
			return 0, document.At("criteria").Errorf("a case of %s in the state %s has only negative criteria, "+
				"and a score is a share of the positive points", family, state)
		}
		r.applies[root.Family][root.State] = applies
	}
	return seen, nil
}

func includes(list []string, name string) bool { return len(list) == 0 || slices.Contains(list, name) }

func (c Criterion) validate(spec *envs.Spec, at document.Path) (err error) {
	if c.Points == 0 {
		return at.At("points").Errorf("must not be 0")
	}
	valid := namesOf(spec)
	for i, name := range c.Families {
		err = cmp.Or(err, document.OneOf(at.At("families", i), "family", name, valid["family"]))
	}
	for i, name := range c.States {
		err = cmp.Or(err, document.OneOf(at.At("states", i), "state", name, valid["state"]))
	}
	return cmp.Or(err, document.Within(at.At("points"), c.Points, -maxPoints, maxPoints))
}

// Criteria returns the criteria, for reading.
func (r *Rubric) Criteria() []Criterion { return r.options.Criteria }

// Applies returns those that apply to the cases of a family and a hidden state.
func (r *Rubric) Applies(family, state int) envs.Set { return r.applies[family][state] }
