package rewards

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/document"
)

// formulaCheck notes the findings that a formula reads, and catches misspelt
// names, which would otherwise just never match.
type formulaCheck struct {
	spec     *envs.Spec
	reads    envs.Reads
	uncalled int // mentions of asked, present and answer that are not calls
}

var formulaNames = []string{
	"utility", "cost", "asks", "correct", "action", "state", "group", "family", "asked", "present", "answer",
}

func (c *formulaCheck) IsTruth(name string) bool {
	return name == "correct" || name == "asked()" || name == "present()"
}

func (c *formulaCheck) Check(node *ast.Node) error {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		valid := slices.Concat(formulaNames, formulaFunctions, slices.Sorted(maps.Keys(mathFunctions)))
		if !slices.Contains(valid, n.Value) {
			return errors.New(document.Unknown("name", n.Value, valid))
		}
		if n.Value == "asked" || n.Value == "present" || n.Value == "answer" {
			c.uncalled++
		}
	case *ast.CallNode:
		return c.checkCall(n)
	case *ast.BinaryNode:
		return cmp.Or(c.checkOperands(n.Operator, n.Left, n.Right), c.checkOperands(n.Operator, n.Right, n.Left))
	}
	return nil
}

func (c *formulaCheck) checkOperands(operator string, operand, other ast.Node) error {
	call, isCall := operand.(*ast.CallNode)
	switch {
	case isCall && call.Callee.String() == "answer" && len(call.Arguments) == 1:
		name := call.Arguments[0].(*ast.StringNode).Value // checkCall has seen it.
		return c.checkAnswer(name, operator, other)
	case slices.Contains(equalities, operator):
		return c.checkNames(operand, other)
	default:
		return nil
	}
}

func (c *formulaCheck) checkCall(call *ast.CallNode) error {
	function := call.Callee.String()
	hidden := &c.reads.Hidden
	reads := map[string]*envs.Set{"asked": &c.reads.Seen, "present": hidden, "answer": hidden}[function]
	if reads == nil || len(call.Arguments) != 1 {
		return nil // The type checker reports any fault in this call.
	}
	name, ok := call.Arguments[0].(*ast.StringNode)
	if !ok {
		return fmt.Errorf("%s needs a finding's name in quotes", call.Callee)
	}
	f := slices.Index(c.spec.Findings, name.Value)
	if f < 0 {
		return fmt.Errorf("in %s: %s", c.spec.Name, document.Unknown("finding", name.Value, c.spec.Findings))
	}
	if function == "present" && c.spec.Named().Has(f) {
		return fmt.Errorf("in %s: %s has named values; write answer(%[2]q) == %q",
			c.spec.Name, name.Value, c.spec.Values(f)[0])
	}
	*reads |= 1 << f
	c.uncalled--
	return nil
}

// checkAnswer checks what a call of answer is compared with. It gives each value the spelling that
// the finding has, since a table's letter case must not matter.
func (c *formulaCheck) checkAnswer(name, operator string, other ast.Node) error {
	values := c.spec.Values(slices.Index(c.spec.Findings, name))
	if slices.Contains([]string{"<", "<=", ">", ">="}, operator) {
		return fmt.Errorf(`answer(%q) is a name, and has no order; write answer(%[1]q) in [%q, ...]`, name, values[0])
	}
	if !slices.Contains(equalities, operator) {
		return nil
	}
	for _, literal := range literalsOf(other) {
		switch literal := literal.(type) {
		case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
			return fmt.Errorf(`answer(%q) is a name; put %s in quotes`, name, literal)
		case *ast.StringNode:
			i := slices.IndexFunc(values, func(value string) bool { return strings.EqualFold(value, literal.Value) })
			if i < 0 {
				return fmt.Errorf("in %s: %s", c.spec.Name, document.Unknown("value of "+name, literal.Value, values))
			}
			if !slices.Contains(values, literal.Value) {
				literal.Value = values[i]
			}
		}
	}
	return nil
}

var equalities = []string{"==", "!=", "in"}

// literalsOf returns a list's items, or any other node alone.
func literalsOf(node ast.Node) []ast.Node {
	if list, ok := node.(*ast.ArrayNode); ok {
		return list.Nodes
	}
	return []ast.Node{node}
}

// namesOf returns the values that each variable of text can have.
func namesOf(spec *envs.Spec) map[string][]string {
	valid := map[string][]string{"group": {envs.Low.String(), envs.Moderate.String(), envs.High.String()}}
	for _, action := range spec.Actions {
		if action.Role != envs.Question {
			valid["action"] = append(valid["action"], action.Name)
		}
	}
	for _, state := range spec.States {
		valid["state"] = append(valid["state"], state.Name)
	}
	for _, family := range spec.Families {
		valid["family"] = append(valid["family"], family.Name)
	}
	return valid
}

func (c *formulaCheck) checkNames(variable, other ast.Node) error {
	valid := namesOf(c.spec)
	what := variable.String()
	for _, literal := range literalsOf(other) {
		name, isText := literal.(*ast.StringNode)
		if isText && valid[what] != nil && !slices.Contains(valid[what], name.Value) {
			return fmt.Errorf("in %s: %s", c.spec.Name, document.Unknown(what, name.Value, valid[what]))
		}
	}
	return nil
}

// finish checks what only the whole formula shows.
func (c *formulaCheck) finish(root ast.Node) error {
	if c.uncalled != 0 {
		return errors.New(`asked, present and answer must be called, as in asked("NAME")`)
	}
	switch root.Type().Kind() {
	case reflect.Float64, reflect.Int, reflect.Bool, reflect.Interface:
		return nil
	default:
		return fmt.Errorf("gives a %s, not a number", root.Type().Kind())
	}
}
