package formula

import (
	"slices"

	"github.com/expr-lang/expr/ast"
)

// This file lets true and false count as 1 and 0, which expr by itself does not.

var (
	arithmetic = []string{"+", "-", "*", "/", "%", "**", "^"}
	orderings  = []string{"<", "<=", ">", ">="}
	// givingTruths are the operators whose result is true or false.
	givingTruths = append([]string{
		"and", "&&", "or", "||", "not", "!", "==", "!=", "in", "contains", "startsWith", "endsWith", "matches",
	}, orderings...)
)

// countTruths makes numbers of those operands of a node that must be numbers.
func (v *visitor) countTruths(node ast.Node) {
	switch n := node.(type) {
	case *ast.UnaryNode:
		if slices.Contains(arithmetic, n.Operator) {
			v.asNumber(&n.Node)
		}
	case *ast.BinaryNode:
		isEquality := n.Operator == "==" || n.Operator == "!="
		if isEquality || slices.Contains(arithmetic, n.Operator) || slices.Contains(orderings, n.Operator) {
			v.asNumber(&n.Left)
			v.asNumber(&n.Right)
		}
	case *ast.BuiltinNode:
		v.asNumbers(n.Arguments)
	case *ast.CallNode:
		if !v.isTruth(n) {
			v.asNumbers(n.Arguments)
		}
	}
}

func (v *visitor) asNumbers(nodes []ast.Node) {
	for i := range nodes {
		v.asNumber(&nodes[i])
	}
}

// asNumber turns a truth x into x ? 1 : 0, and leaves anything else as it is.
func (v *visitor) asNumber(node *ast.Node) {
	if choice, ok := (*node).(*ast.ConditionalNode); ok {
		v.asNumber(&choice.Exp1)
		v.asNumber(&choice.Exp2)
	} else if v.isTruth(*node) {
		ast.Patch(node, &ast.ConditionalNode{Cond: *node, Exp1: &ast.IntegerNode{Value: 1}, Exp2: &ast.IntegerNode{}})
	}
}

func (v *visitor) isTruth(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.BoolNode:
		return true
	case *ast.IdentifierNode:
		return v.checker.IsTruth(n.Value)
	case *ast.CallNode:
		return v.checker.IsTruth(n.Callee.String() + "()")
	case *ast.UnaryNode:
		return slices.Contains(givingTruths, n.Operator)
	case *ast.BinaryNode:
		return slices.Contains(givingTruths, n.Operator)
	default:
		return false
	}
}
