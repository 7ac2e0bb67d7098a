// Package formula compiles the expr-lang texts of rules and reward formulas,
// with errors that fit on one line.
package formula

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"
)

// Checker knows the names that one kind of formula may use.
type Checker interface {
	// Check sees each node of a formula, children first. It may replace the node.
	Check(node *ast.Node) error
	// IsTruth reports whether a variable, or a call such as "asked()", is true or false.
	IsTruth(name string) bool
}

// Compile compiles text. The checker's first complaint outranks the compiler's.
func Compile(text string, checker Checker, options ...expr.Option) (*vm.Program, error) {
	if hasFloorDivision(text) {
		return nil, errors.New("// starts a comment here, and does not divide; write floor(a / b)")
	}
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

var (
	quotedText = regexp.MustCompile(`"(\\.|[^"\\])*"|'(\\.|[^'\\])*'`)
	comment    = regexp.MustCompile(`//(.*)`)
)

// hasFloorDivision reports whether a formula has a comment that reads as a formula itself,
// as the end of Python's `asks // 2` does.
func hasFloorDivision(text string) bool {
	comments := comment.FindAllStringSubmatch(quotedText.ReplaceAllString(text, `""`), -1)
	return slices.ContainsFunc(comments, func(match []string) bool {
		_, err := parser.Parse(match[1])
		return err == nil
	})
}

type visitor struct {
	checker Checker
	err     error
}

func (v *visitor) Visit(node *ast.Node) {
	if v.err == nil {
		v.err = v.checker.Check(node)
		v.countTruths(*node)
	}
}

// Round removes the error of adding decimals, so that a formula finds
// 0.1 + 0.7 to be 0.8.
func Round(sum float64) float64 { return math.Round(sum*1e12) / 1e12 }
