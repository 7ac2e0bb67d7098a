package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Marshal writes v, by its json tags, as YAML that means the same to YAML 1.1
// readers such as PyYAML.
func Marshal(v any) ([]byte, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	var root yaml.Node
	if err := yaml.Unmarshal(data, &root); err != nil {
		return nil, err
	}
	if err := restyle(root.Content[0]); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(&root), encoder.Close())
	return out.Bytes(), err
}

// restyle turns JSON's quotes and braces into everyday YAML.
func restyle(node *yaml.Node) error {
	switch {
	case node.Kind != yaml.ScalarNode:
		nested := slices.ContainsFunc(node.Content, func(child *yaml.Node) bool {
			return child.Kind != yaml.ScalarNode
		})
		if nested || (node.Kind == yaml.MappingNode && len(node.Content) > 8) {
			node.Style = 0
		}
		for _, child := range node.Content {
			if err := restyle(child); err != nil {
				return err
			}
		}
	case node.Tag == "!!str" && !slices.Contains([]string{"=", "<<", "None"}, node.Value):
		// Those keep their quotes: YAML 1.1 gives two a meaning, and Python the third.
		return node.Encode(node.Value) // This quotes "no", "1e3" and the like.
	case node.Tag == "!!float" && !strings.Contains(node.Value, "."):
		node.Value = strings.Replace(node.Value, "e", ".0e", 1) // YAML 1.1 needs the point
	}
	return nil
}
