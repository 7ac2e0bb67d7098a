package document

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Error is a fault at a known place in a file.
type Error struct {
	File    string
	Line    int // 0 where the source has no lines
	Key     string
	Message string
}

func (e *Error) Error() string {
	place := e.File
	if e.Line > 0 {
		place = fmt.Sprintf("%s:%d", e.File, e.Line)
	}
	text := e.Message
	for _, prefix := range []string{e.Key, place} {
		if prefix != "" {
			text = prefix + ": " + text
		}
	}
	return text
}

// Errorf reports a fault in v.
func (v *Value) Errorf(format string, args ...any) error {
	return &Error{
		File:    v.file,
		Line:    v.line,
		Key:     v.path,
		Message: fmt.Sprintf(format, args...),
	}
}

// Path leads to a value through map keys (strings) and list indices (ints).
// Code that checks decoded data reports faults by Path, and need not know
// whether the data came from a file.
type Path []any

// At starts a Path.
func At(steps ...any) Path { return steps }

// At returns p extended by more steps.
func (p Path) At(steps ...any) Path { return append(p[:len(p):len(p)], steps...) }

// Errorf reports a fault at p.
func (p Path) Errorf(format string, args ...any) error {
	return &PathError{Path: p, Message: fmt.Sprintf(format, args...)}
}

// Wrap moves an error that is relative to p's value to p's own root.
func (p Path) Wrap(err error) error {
	var relative *PathError
	var placed *Error
	switch {
	case err == nil:
		return nil
	case errors.As(err, &relative):
		return p.At(relative.Path...).Errorf("%s", relative.Message)
	case errors.As(err, &placed) && placed.Key != "":
		return p.At(placed.Key).Errorf("%s", placed.Message)
	default:
		return p.Errorf("%v", err)
	}
}

func (p Path) String() string {
	text := ""
	for _, step := range p {
		text = join(text, step)
	}
	return text
}

// Within reports a fault at p unless low <= value <= high.
func Within[Number int | int64 | float64](p Path, value, low, high Number) error {
	if value >= low && value <= high {
		return nil
	}
	return p.Errorf("must be from %v to %v, not %v", low, high, value)
}

// PathError is a fault whose file and line are not known yet.
type PathError struct {
	Path    Path
	Message string
}

func (e *PathError) Error() string { return e.Path.String() + ": " + e.Message }

// Locate gives a PathError under v its file and line: those of the value it
// names or, if that is missing, of its closest ancestor.
func (v *Value) Locate(err error) error {
	var fault *PathError
	if !errors.As(err, &fault) {
		return v.Errorf("%v", err)
	}
	at := v
	path := v.path
	for _, step := range fault.Path {
		path = join(path, step)
	}
	for _, step := range fault.Path {
		next := at.Get(fmt.Sprint(step))
		index, isIndex := step.(int)
		if isIndex && index < len(at.Items) {
			next = at.Items[index]
		}
		if next == nil {
			break
		}
		at = next
	}
	return &Error{
		File:    at.file,
		Line:    at.line,
		Key:     path,
		Message: fault.Message,
	}
}

// Unknown words the complaint that name is no valid `what`. It offers the
// nearest valid name, or all of them when none is near.
func Unknown(what, name string, valid []string) string {
	nearest := ""
	least := len(name)/2 + 1
	for _, candidate := range valid {
		d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if d < least {
			nearest = candidate
			least = d
		}
	}
	switch {
	case nearest != "":
		return fmt.Sprintf("unknown %s %q; did you mean %q?", what, name, nearest)
	case len(valid) == 0:
		return fmt.Sprintf("unknown %s %q; there are none here", what, name)
	default:
		return fmt.Sprintf("unknown %s %q; choose from %s", what, name, strings.Join(valid, ", "))
	}
}

// OneOf reports a fault at p unless value is a valid `what`.
func OneOf(p Path, what, value string, valid []string) error {
	if slices.Contains(valid, value) {
		return nil
	}
	return p.Errorf("%s", Unknown(what, value, valid))
}
