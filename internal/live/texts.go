package live

import (
	"encoding/json"
	"regexp"
	"strconv"

	"github.com/samber/lo"
	"github.com/tidwall/gjson"

	"github.com/rewardlab/rewardlab/internal/base/document"
)

// This file reads the key `texts`: the candidates for an action's free text.

// readTexts takes a list, or candidates for each argument or blank. A number among them stays text.
func (d *definition) readTexts(v *document.Value) error {
	if v == nil {
		return nil
	}
	if v.Kind != document.Map {
		texts, err := readCandidates(v)
		d.Texts = lo.Must(json.Marshal(texts))
		return err
	}
	var given map[string]*document.Value
	if err := v.Decode(&given); err != nil {
		return err
	}
	byName, err := lo.MapValuesErr(given, func(v *document.Value, _ string) ([]string, error) {
		return readCandidates(v)
	})
	d.Texts = lo.Must(json.Marshal(byName))
	return err
}

var looksLikeRange = regexp.MustCompile(`^(\d+) ?(?:\.\.\.?|-|:|to) ?(\d+)$`)

// readCandidates takes a list, or a range of whole numbers.
func readCandidates(v *document.Value) (texts []string, err error) {
	if ends := looksLikeRange.FindStringSubmatch(v.Text); ends != nil {
		return nil, v.Errorf("write a range as {from: %s, to: %s}, or one text as [%q]", ends[1], ends[2], v.Text)
	}
	if v.Kind != document.Map {
		err = v.Decode(&texts)
		return texts, err
	}
	var numbers struct {
		From int `json:"from" file:"required"`
		To   int `json:"to" file:"required"`
	}
	if err := v.Decode(&numbers); err != nil {
		return nil, err
	}
	count := numbers.To - numbers.From + 1
	if numbers.To < numbers.From || count < 1 || count > maxActions {
		return nil, v.Errorf("needs from 1 to %d numbers, counting up", maxActions)
	}
	return lo.Times(count, func(i int) string { return strconv.Itoa(numbers.From + i) }), nil
}

// TextsTried lists the candidates for free text.
func (e *Environment) TextsTried() []string {
	return lo.Uniq(lo.FlatMap(gjson.GetBytes(e.Texts, "@values").Array(), func(some gjson.Result, _ int) []string {
		return lo.Map(some.Array(), func(text gjson.Result, _ int) string { return text.Str })
	}))
}
