package document

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// expander copies a YAML tree into Values.
type expander struct {
	file    string
	noLines bool // for a flag's value
	lines   [][]rune
	aliased map[*yaml.Node]bool

	// The limits bound these counts of what has been copied.
	values, textBytes int
}

// expandAll copies the tree that was parsed from a text. The root has the given path.
func (e *expander) expandAll(root *yaml.Node, text []byte, path string) (*Value, error) {
	e.lines = linesWithTags(text)
	e.aliased = map[*yaml.Node]bool{}
	markAliased(root, e.aliased)
	return e.expand(root, path, 0)
}

func (e *expander) expand(node *yaml.Node, path string, depth int) (*Value, error) {
	v := &Value{file: e.file, line: e.line(node), path: path}
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if err := e.admit(v, node, depth); err != nil {
		return nil, err
	}
	switch {
	case node.Kind == yaml.MappingNode:
		v.Kind = Map
		return v, e.fillMap(v, node, depth)
	case node.Kind == yaml.SequenceNode:
		v.Kind = List
		v.warning = listWarning(node)
		for i, child := range node.Content {
			item, err := e.expand(child, join(path, i), depth+1)
			if err != nil {
				return nil, err
			}
			v.Items = append(v.Items, item)
		}
	case node.Tag != "!!null":
		v.Kind = Scalar
		v.Text = node.Value
		v.quoted = node.Style != 0 && node.Tag == "!!str"
		v.warning = e.scalarWarning(node)
	}
	return v, nil
}

// admit counts a node against the limits, and refuses one that has a tag.
func (e *expander) admit(v *Value, node *yaml.Node, depth int) error {
	e.values++
	e.textBytes += len(node.Value)
	switch {
	case e.values > maxValues:
		return v.Errorf("the file expands to more than %d values", maxValues)
	case depth > maxDepth:
		return v.Errorf("nested more than %d levels deep", maxDepth)
	case len(node.Value) > maxText:
		return v.Errorf("a value of %d bytes is over the limit of %d", len(node.Value), maxText)
	case e.textBytes > maxAllText:
		return v.Errorf("the file expands to more than %d MiB", maxAllText>>20)
	}
	return e.refuseTag(v, node)
}

func (e *expander) refuseTag(v *Value, node *yaml.Node) error {
	tag := e.droppedTag(node)
	if tag == "" {
		return nil
	}
	return v.Errorf("YAML reads %q as a tag, and would drop it; put the whole value in quotes, or write not for !", tag)
}

// fillMap copies a map's entries. Those that a merge key (<<) brings in come last, and
// give way to the map's own.
func (e *expander) fillMap(v *Value, node *yaml.Node, depth int) error {
	var merged []*Value
	seen := map[string]*Value{}
	for pair := range slices.Chunk(node.Content, 2) {
		item, isMerge, err := e.entry(v, pair[0], pair[1], depth)
		switch {
		case err != nil:
			return err
		case isMerge:
			merged = append(merged, item.AsList()...)
		case seen[item.Key] != nil:
			return item.Errorf("repeated key; it is first set on line %d", seen[item.Key].line)
		default:
			seen[item.Key] = item
			v.Items = append(v.Items, item)
		}
	}
	for _, source := range merged {
		entries, err := source.Entries()
		if err != nil {
			return err
		}
		for _, item := range entries {
			if seen[item.Key] == nil {
				seen[item.Key] = item
				v.Items = append(v.Items, item)
			}
		}
	}
	return nil
}

// entry expands one key of a map, and its value.
func (e *expander) entry(parent *Value, key, value *yaml.Node, depth int) (item *Value, isMerge bool, err error) {
	if key.Kind == yaml.AliasNode {
		key = key.Alias
	}
	if key.Kind != yaml.ScalarNode || len(key.Value) > maxKey {
		return nil, false, parent.Errorf("a key must be plain text, of at most %d bytes", maxKey)
	}
	if isHalfANumber(key, value) {
		return nil, false, parent.Errorf("%s is read as a key with no value; %s", key.Value, commaAdvice)
	}
	if err := e.refuseTag(parent, key); err != nil {
		return nil, false, err
	}
	isMerge = key.Tag == "!!merge"
	path := parent.path
	if !isMerge {
		path = join(path, key.Value)
	}
	item, err = e.expand(value, path, depth+1)
	if err != nil {
		return nil, false, err
	}
	item.Key = key.Value
	item.line = e.line(key)
	return item, isMerge, nil
}

func (e *expander) line(node *yaml.Node) int {
	if e.noLines {
		return 0
	}
	return node.Line
}
