package document

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
)

// JSON returns the value for another program to read. A map keeps its order. A number is spelt
// one way however it was typed, but 2 is not 2.0. A missing value gives nil.
func (v *Value) JSON() json.RawMessage {
	if v == nil {
		return nil
	}
	items := lo.Map(v.Items, func(item *Value, _ int) []byte {
		if v.Kind == Map {
			return slices.Concat(lo.Must(json.Marshal(item.Key)), []byte(":"), item.JSON())
		}
		return item.JSON()
	})
	switch v.Kind {
	case Map:
		return slices.Concat([]byte("{"), bytes.Join(items, []byte(",")), []byte("}"))
	case List:
		return slices.Concat([]byte("["), bytes.Join(items, []byte(",")), []byte("]"))
	case Scalar:
		return v.scalarJSON()
	default:
		return []byte("null")
	}
}

func (v *Value) scalarJSON() []byte {
	number, isNumber := parseNumber(v.Text)
	switch folded := strings.ToLower(v.Text); {
	case v.quoted:
	case folded == "true" || folded == "false":
		return []byte(folded)
	case isNumber && !strings.ContainsAny(folded, ".ex"):
		return []byte(strings.NewReplacer("+", "", "_", "").Replace(v.Text))
	case isNumber && number == math.Trunc(number):
		return strconv.AppendFloat(nil, number, 'f', 1, 64)
	case isNumber:
		return lo.Must(json.Marshal(number))
	}
	return lo.Must(json.Marshal(v.Text))
}

// RefuseDoubtful refuses a word that may have been meant as a truth or as nothing, anywhere in a value
// whose type is not known. To another program it would be text, and so true.
func (v *Value) RefuseDoubtful() error {
	if v == nil {
		return nil
	}
	isDoubtful := slices.Contains([]string{"yes", "no", "on", "off"}, strings.ToLower(v.Text)) || v.Text == "None"
	if v.Kind == Scalar && !v.quoted && isDoubtful {
		return v.Errorf("write true, false or null in place of %s, or %[1]q if it is text", v.Text)
	}
	for _, item := range v.Items {
		if err := item.RefuseDoubtful(); err != nil {
			return err
		}
	}
	return nil
}

// Folder returns the one from which the value's paths start, as [Value.AbsolutePath] has it.
func (v *Value) Folder() (string, error) { return (&Value{file: v.file}).AbsolutePath() }
