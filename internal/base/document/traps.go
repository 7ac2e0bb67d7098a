package document

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"
	"go.yaml.in/yaml/v3"
)

// This file finds the places where YAML reads something other than what was probably meant.

// Warnings say where v, or a value inside it, may not be what its writer meant.
func (v *Value) Warnings() []string {
	var warnings []string
	if v.warning != "" {
		warnings = append(warnings, v.Errorf("%s", v.warning).Error())
	}
	for _, item := range v.Items {
		warnings = append(warnings, item.Warnings()...)
	}
	return warnings
}

// harmlessTags only repeat what a value is. Programs write them; people hardly do.
var harmlessTags = []string{
	"!!str", "!!int", "!!float", "!!bool", "!!null", "!!seq", "!!map", "!!merge", "!!python/tuple",
}

// droppedTag returns a node's tag, if reading on without it would change the meaning.
// The parser keeps no trace of a lone "!", so that is looked for in the text.
func (e *expander) droppedTag(node *yaml.Node) string {
	isTagged := node.Style&yaml.TaggedStyle != 0
	switch {
	case isTagged && !slices.Contains(harmlessTags, node.Tag):
		return node.Tag
	case !isTagged && node.Kind == yaml.ScalarNode && loneTag.MatchString(e.beginningOf(node)):
		return "!"
	default:
		return ""
	}
}

var loneTag = regexp.MustCompile(`^(&\S+\s+)?!(\s|$)`)

// lineBreak matches all that YAML counts as one.
var lineBreak = regexp.MustCompile(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`)

// linesWithTags returns the lines of a text. It returns none if that has no "!", as nearly all have not.
func linesWithTags(text []byte) [][]rune {
	if !bytes.ContainsRune(text, '!') {
		return nil
	}
	return lo.Map(lineBreak.Split(string(text), -1), func(line string, _ int) []rune { return []rune(line) })
}

// beginningOf returns the first characters of a node, as they were typed.
func (e *expander) beginningOf(node *yaml.Node) string {
	line := lo.NthOrEmpty(e.lines, node.Line-1)
	return string(lo.Slice(line, node.Column-1, node.Column+maxKey))
}

// numberSign matches a comment that looks like the rest of a value, as in "arm #2".
var numberSign = regexp.MustCompile(`^#([^\s#]| of | \d+$)`)

// scalarWarning tells of unquoted text that has lost its start to an anchor, or its end to
// a comment.
func (e *expander) scalarWarning(node *yaml.Node) string {
	if node.Style != 0 || node.Tag != "!!str" {
		return ""
	}
	var lost string
	switch {
	case node.Anchor != "" && !e.aliased[node]:
		lost = `"&` + node.Anchor + `" as an anchor, which nothing refers to`
	case numberSign.MatchString(node.LineComment):
		lost = `"` + node.LineComment + `" as a comment`
	default:
		return ""
	}
	return "YAML reads " + lost + `, so the value is just "` + node.Value + `"; to keep it all, put it in quotes`
}

// markAliased finds the nodes that some alias refers to.
func markAliased(node *yaml.Node, aliased map[*yaml.Node]bool) {
	if node.Alias != nil {
		aliased[node.Alias] = true
	}
	for _, child := range node.Content {
		markAliased(child, aliased)
	}
}

const commaAdvice = "a comma separates values, so write numbers as 0.05 and 1500"

// listWarning tells of a list of numbers in which some commas have a space after them and
// some have none, as in [300, 1,500].
func listWarning(list *yaml.Node) string {
	var joined []string
	spaced := false
	for i := 1; i < len(list.Content); i++ {
		before := list.Content[i-1]
		after := list.Content[i]
		if before.Line != after.Line || !isNumeral(before) || !isNumeral(after) {
			continue
		}
		if after.Column > before.Column+len(before.Value)+1 {
			spaced = true
		} else if onlyDigits.MatchString(strings.TrimLeft(before.Value, "+-")) {
			joined = append(joined, before.Value+","+after.Value)
		}
	}
	if !spaced || len(joined) == 0 {
		return ""
	}
	return joined[0] + " is read as two numbers; " + commaAdvice
}

var onlyDigits = regexp.MustCompile(`^\d+$`)

func isNumeral(node *yaml.Node) bool {
	return node.Style == 0 && (node.Tag == "!!int" || node.Tag == "!!float")
}

// isHalfANumber reports whether a key is what a comma has cut off a number, as in {beta: 0,05}.
func isHalfANumber(key, value *yaml.Node) bool {
	return key.Style == 0 && onlyDigits.MatchString(key.Value) && value.Tag == "!!null" && value.Value == ""
}
