package envs

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm"

	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/base/formula"
)

// rulebook turns a family's findings into its hidden state.
type rulebook struct {
	definition *Definition
	spec       *Spec
	at         document.Path
	programs   []*vm.Program
	states     []int
	uses       Set            // findings that some rule names, itself or through a score
	values     map[string]any // of findings and scores, for the case at hand
}

func compileRules(d *Definition, spec *Spec, family int) (*rulebook, error) {
	book := &rulebook{definition: d, spec: spec, at: document.At("families", family, "rules"), values: map[string]any{}}
	book.load(Case{})
	for i, rule := range d.Families[family].Rules {
		program, err := book.compile(cmp.Or(rule.When, "true"))
		if err != nil {
			return nil, book.at.At(i, "when").Errorf("%v", err)
		}
		book.programs = append(book.programs, program)
		book.states = append(book.states, slices.IndexFunc(d.States, func(s StateDefinition) bool {
			return s.Name == rule.State
		}))
	}
	return book, nil
}

// compile also takes a rule that is just a name with spaces or signs. YAML has removed
// the quotes in which it was typed.
func (b *rulebook) compile(when string) (*vm.Program, error) {
	options := []expr.Option{expr.Env(b.values), expr.AsBool(), expr.DisableAllBuiltins(), expr.Patch(valueMarker{b})}
	used := b.uses
	program, err := formula.Compile(when, b, options...)
	if err != nil && b.IsTruth(when) {
		b.uses = used
		return formula.Compile(strconv.Quote(when), b, options...)
	}
	return program, err
}

// IsTruth reports whether a name is that of a yes-or-no finding. A score is a number.
func (b *rulebook) IsTruth(name string) bool {
	_, isFinding := b.values[name].(bool)
	return isFinding
}

func (b *rulebook) load(c Case) {
	present := c.Findings &^ b.spec.named
	for f, name := range b.spec.Findings {
		b.values[name] = present.Has(f)
	}
	for f := range b.spec.named.All() {
		b.values[b.spec.Findings[f]] = b.spec.Values(f)[b.spec.Value(c, f)]
	}
	for _, score := range b.definition.Scores {
		total := 0.0
		for f := range present.All() {
			total += score.Points[b.definition.Findings[f].Name]
		}
		b.values[score.Name] = formula.Round(total)
	}
}

func (b *rulebook) state(c Case) (int, error) {
	b.load(c)
	for i, program := range b.programs {
		holds, err := expr.Run(program, b.values)
		if err != nil {
			return 0, b.at.At(i, "when").Errorf("%v", err)
		}
		if holds == true {
			return b.states[i], nil
		}
	}
	var found []string
	for f := range (c.Findings &^ b.spec.named).All() {
		found = append(found, b.spec.Findings[f])
	}
	for f := range (b.uses & b.spec.named).All() {
		found = append(found, b.spec.Findings[f]+" == "+b.spec.Values(f)[b.spec.Value(c, f)])
	}
	return 0, b.at.Errorf(
		"no rule holds for a case whose present findings are [%s]; end with a rule that has no `when`",
		strings.Join(found, ", "),
	)
}

var ruleOperators = []string{"and", "or", "not", "&&", "||", "!", "==", "!=", "<", "<=", ">", ">=", "+", "-", "*"}

// Check keeps a rule to the documented grammar, and notes what it names.
func (b *rulebook) Check(node *ast.Node) error {
	allowed := false
	switch n := (*node).(type) {
	case *ast.StringNode: // This is a quoted name, which may hold spaces or signs.
		ast.Patch(node, &ast.IdentifierNode{Value: n.Value})
		return b.use(n.Value)
	case *ast.IdentifierNode:
		return b.use(n.Value)
	case *ast.UnaryNode:
		allowed = slices.Contains(ruleOperators, n.Operator)
	case *ast.BinaryNode:
		if err := b.checkComparison(n); err != nil {
			return err
		}
		allowed = slices.Contains(ruleOperators, n.Operator)
	case *ast.BoolNode, *ast.IntegerNode, *ast.FloatNode, *ast.ConstantNode:
		allowed = true
	}
	if !allowed {
		return fmt.Errorf(
			"%q is not allowed; a rule has findings, scores, numbers, and, or, not, comparisons and brackets", *node,
		)
	}
	return nil
}

func (b *rulebook) use(name string) error {
	if _, ok := b.values[name]; !ok {
		return errors.New(document.Unknown("finding or score", name, slices.Sorted(maps.Keys(b.values))))
	}
	d := b.definition
	score := slices.IndexFunc(d.Scores, func(s ScoreDefinition) bool { return s.Name == name })
	for f, finding := range d.Findings {
		if finding.Name == name || (score >= 0 && d.Scores[score].Points[finding.Name] != 0) {
			b.uses |= 1 << f
		}
	}
	return nil
}
