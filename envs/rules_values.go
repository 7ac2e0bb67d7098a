package envs

import (
	"errors"
	"fmt"
	"slices"

	"github.com/expr-lang/expr/ast"

	"github.com/rewardlab/rewardlab/internal/base/document"
)

// This file lets a rule compare a finding with one of its named values, as in `level == "high"`.

// valueMarker makes a constant of what such a finding is compared with. Otherwise it would be
// taken for the name of a finding.
type valueMarker struct{ *rulebook }

func (m valueMarker) Visit(node *ast.Node) {
	comparison, isBinary := (*node).(*ast.BinaryNode)
	if !isBinary {
		return
	}
	if _, other := m.namedOperand(comparison); other != nil {
		ast.Patch(other, &ast.ConstantNode{Value: textOf(*other)})
	}
}

// namedOperand returns the finding with named values on one side of an operator, and the other
// side. That is nil if there is no such finding.
func (b *rulebook) namedOperand(n *ast.BinaryNode) (finding int, other *ast.Node) {
	for _, sides := range [][2]*ast.Node{{&n.Left, &n.Right}, {&n.Right, &n.Left}} {
		finding = slices.Index(b.spec.Findings, textOf(*sides[0]))
		if finding >= 0 && b.spec.named.Has(finding) {
			return finding, sides[1]
		}
	}
	return 0, nil
}

func textOf(node ast.Node) string {
	switch n := node.(type) {
	case *ast.StringNode:
		return n.Value
	case *ast.ConstantNode:
		return fmt.Sprint(n.Value)
	default:
		return n.String()
	}
}

func (b *rulebook) checkComparison(n *ast.BinaryNode) error {
	finding, other := b.namedOperand(n)
	if other == nil {
		return nil
	}
	name := b.spec.Findings[finding]
	values := b.spec.Values(finding)
	switch {
	case n.Operator != "==" && n.Operator != "!=":
		return fmt.Errorf("%s has named values, so it takes only == and !=, as in %[1]s == %q", name, values[0])
	case !slices.Contains(values, textOf(*other)):
		return errors.New(document.Unknown("value of "+name, textOf(*other), values))
	}
	return nil
}
