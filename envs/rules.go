package envs

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"github.com/rewardlab/rewardlab/internal/document"
)

// rulebook turns a family's findings into its hidden state.
type rulebook struct {
	definition *Definition
	at         document.Path
	programs   []*vm.Program
	states     []int
	uses       Set            // findings that some rule names, itself or through a score
	values     map[string]any // of findings and scores, for the case at hand
}

func compileRules(d *Definition, family int) (*rulebook, error) {
	book := &rulebook{definition: d, at: document.At("families", family, "rules"), values: map[string]any{}}
	book.load(0)
	for i, rule := range d.Families[family].Rules {
		check := &ruleCheck{book: book}
		program, err := expr.Compile(cmp.Or(rule.When, "true"),
			expr.Env(book.values), expr.AsBool(), expr.DisableAllBuiltins(), expr.Patch(check))
		if err = cmp.Or(check.err, err); err != nil {
			var fault *file.Error
			if errors.As(err, &fault) {
				err = fmt.Errorf("%s, at character %d", fault.Message, fault.From+1)
			}
			return nil, book.at.At(i, "when").Errorf("%v", err)
		}
		book.programs = append(book.programs, program)
		book.states = append(book.states, slices.IndexFunc(d.States, func(s StateDefinition) bool { return s.Name == rule.State }))
	}
	return book, nil
}

func (b *rulebook) load(present Set) {
	for f, finding := range b.definition.Findings {
		b.values[finding.Name] = present.Has(f)
	}
	for _, score := range b.definition.Scores {
		total := 0.0
		for f := range present.All() {
			total += score.Points[b.definition.Findings[f].Name]
		}
		b.values[score.Name] = roundPoints(total)
	}
}

// roundPoints removes the error of adding decimals, so that 0.1 + 0.7 >= 0.8.
func roundPoints(total float64) float64 { return math.Round(total*1e9) / 1e9 }

func (b *rulebook) state(present Set) (int, error) {
	b.load(present)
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
	for f := range present.All() {
		found = append(found, b.definition.Findings[f].Name)
	}
	return 0, b.at.Errorf("no rule holds for a case whose present findings are [%s]; end with a rule that has no `when`", strings.Join(found, ", "))
}

// ruleCheck keeps a rule to the documented grammar, and notes what it names.
type ruleCheck struct {
	book *rulebook
	err  error
}

var ruleOperators = []string{"and", "or", "not", "&&", "||", "!", "==", "!=", "<", "<=", ">", ">=", "+", "-", "*"}

func (c *ruleCheck) Visit(node *ast.Node) {
	allowed := true
	switch n := (*node).(type) {
	case *ast.StringNode: // a name with spaces or signs, in quotes
		ast.Patch(node, &ast.IdentifierNode{Value: n.Value})
		c.use(n.Value)
	case *ast.IdentifierNode:
		c.use(n.Value)
	case *ast.UnaryNode:
		allowed = slices.Contains(ruleOperators, n.Operator)
	case *ast.BinaryNode:
		allowed = slices.Contains(ruleOperators, n.Operator)
	case *ast.BoolNode, *ast.IntegerNode, *ast.FloatNode:
	default:
		allowed = false
	}
	if !allowed && c.err == nil {
		c.err = fmt.Errorf("%q is not allowed; a rule has findings, scores, numbers, and, or, not, comparisons and brackets", *node)
	}
}

func (c *ruleCheck) use(name string) {
	if _, ok := c.book.values[name]; !ok && c.err == nil {
		c.err = errors.New(document.Unknown("finding or score", name, slices.Sorted(maps.Keys(c.book.values))))
	}
	d := c.book.definition
	score := slices.IndexFunc(d.Scores, func(s ScoreDefinition) bool { return s.Name == name })
	for f, finding := range d.Findings {
		if finding.Name == name || (score >= 0 && d.Scores[score].Points[finding.Name] != 0) {
			c.book.uses |= 1 << f
		}
	}
}
