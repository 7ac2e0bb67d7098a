// Package document owns the YAML that users type: reading it, writing it, and saying what
// is wrong with it. It keeps every key as typed and remembers its line, so that any later
// complaint can name file, line and key.
package document

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
)

// Kind is the shape of a Value.
type Kind int

// The shapes of a Value.
const (
	Null Kind = iota
	Scalar
	List
	Map
)

// Value is one node of a parsed file, with aliases and merge keys expanded.
type Value struct {
	Kind  Kind
	Key   string   // the key under which its parent holds it
	Text  string   // a scalar, as typed
	Items []*Value // a list's items or a map's values, in file order

	quoted  bool
	warning string
	file    string
	line    int
	path    string
}

// Get returns the value of a map's key, or nil. It is safe on a nil Value.
func (v *Value) Get(key string) *Value {
	if v == nil || v.Kind != Map {
		return nil
	}
	for _, item := range v.Items {
		if item.Key == key {
			return item
		}
	}
	return nil
}

// AbsolutePath takes a scalar as a path. In a file it starts from that file's folder, and in a
// flag from the working directory.
func (v *Value) AbsolutePath() (string, error) {
	if filepath.IsAbs(v.Text) {
		return v.Text, nil
	}
	return filepath.Abs(filepath.Join(filepath.Dir(v.file), v.Text))
}

// Put stores item under the given keys, creating the maps on the way.
func (v *Value) Put(item *Value, keys ...string) {
	if v.Kind != Map {
		v.Kind = Map
		v.Items = nil
	}
	child := v.Get(keys[0])
	if child == nil {
		child = &Value{
			Key:  keys[0],
			file: item.file,
			line: item.line,
			path: join(v.path, keys[0]),
		}
		v.Items = append(v.Items, child)
	}
	if len(keys) > 1 {
		child.Put(item, keys[1:]...)
		return
	}
	*child = *item
	child.Key = keys[0]
}

// Under returns a map that has the value as its only key.
func (v *Value) Under(key string) *Value {
	parent := &Value{file: v.file, line: v.line, path: v.path}
	parent.Put(v, key)
	return parent
}

// Clone returns a copy that shares nothing with v.
func (v *Value) Clone() *Value {
	clone := *v
	clone.Items = nil
	for _, item := range v.Items {
		clone.Items = append(clone.Items, item.Clone())
	}
	return &clone
}

// AsList returns a list's items, or any other value as a list of one.
func (v *Value) AsList() []*Value {
	if v.Kind == List {
		return v.Items
	}
	return []*Value{v}
}

// Entries returns a map's values. A missing or empty value has none.
func (v *Value) Entries() ([]*Value, error) {
	if v == nil || v.Kind == Null {
		return nil, nil
	}
	if v.Kind != Map {
		return nil, v.expected("keys with values")
	}
	return v.Items, nil
}

// Plain returns the value as the bools, numbers, strings, slices and maps of
// encoding/json.
func (v *Value) Plain() any { return v.plain(func(_ string, number float64) any { return number }) }

// AsTyped is Plain for data that is yet to be decoded, where 1.10 may turn out to be a name. A
// number keeps its spelling.
func (v *Value) AsTyped() any {
	return v.plain(func(text string, _ float64) any {
		if decimal.MatchString(text) {
			return json.Number(text)
		}
		return text
	})
}

var decimal = regexp.MustCompile(`^-?\d+(\.\d+)?$`)

func (v *Value) plain(ofNumber func(text string, number float64) any) any {
	switch v.Kind {
	case Scalar:
		number, isNumber := parseNumber(v.Text)
		if isNumber && !v.quoted {
			return ofNumber(v.Text, number)
		}
		if (v.Text == "true" || v.Text == "false") && !v.quoted {
			return v.Text == "true"
		}
		return v.Text
	case List:
		items := make([]any, len(v.Items))
		for i, item := range v.Items {
			items[i] = item.plain(ofNumber)
		}
		return items
	case Map:
		items := make(map[string]any, len(v.Items))
		for _, item := range v.Items {
			items[item.Key] = item.plain(ofNumber)
		}
		return items
	default:
		return nil
	}
}

func (v *Value) expected(what string) error {
	found := [...]string{
		Null:   "nothing",
		Scalar: fmt.Sprintf("%q", v.Text),
		List:   "a list",
		Map:    "keys with values",
	}
	return v.Errorf("expected %s, found %s", what, found[v.Kind])
}

// expectedNumber names the usual causes of a number that cannot be read.
func (v *Value) expectedNumber(what string) error {
	switch {
	case leadingZero.MatchString(v.Text):
		return v.Errorf("%s has a leading zero; %s", v.Text, commaAdvice)
	case commaInNumber.MatchString(v.Text):
		return v.Errorf("expected %s, found %q; %s", what, v.Text, commaAdvice)
	default:
		return v.expected(what)
	}
}

// join extends a key path by a map key or a list index.
func join(path string, step any) string {
	if index, ok := step.(int); ok {
		return fmt.Sprintf("%s[%d]", path, index)
	}
	if path == "" {
		return fmt.Sprint(step)
	}
	return fmt.Sprintf("%s.%s", path, step)
}
