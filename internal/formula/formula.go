// Package formula compiles the expr-lang texts of rules and reward formulas,
// with errors that fit on one line.
package formula

import (
	"errors"
	"fmt"
	"math"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"
)

// Checker sees each node of a formula, children first. It may replace the node.
type Checker interface {
	Check(node *ast.Node) error
}

// Compile compiles text. The checker's first complaint outranks the compiler's.
func Compile(text string, checker Checker, options ...expr.Option) (*vm.Program, error) {
	walk := &visitor{checker: checker}
	program, err := expr.Compile(text, append(options, expr.Patch(walk))...)
	var fault *file.Error
	switch {
	case walk.err != nil:
		return nil, walk.err
	case errors.As(err, &fault):
		return nil, fmt.Errorf("%s, at character %d", fault.Message, fault.From+1)
	}
	return program, err
}

type visitor struct {
	checker Checker
	err     error
}

func (v *visitor) Visit(node *ast.Node) {
	if v.err == nil {
		v.err = v.checker.Check(node)
	}
}

// Round removes the error of adding decimals, so that a formula finds
// 0.1 + 0.7 to be 0.8.
func Round(sum float64) float64 { return math.Round(sum*1e12) / 1e12 }
