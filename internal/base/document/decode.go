package document

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Decode fills *target from v and refuses any key that target lacks. Struct
// fields go by their json tags, keep their value when the key is absent, and
// may be tagged `file:"required"`, or `file:"blank"` if the key may stand with
// no value. A *Value field takes the value undecoded. There are three more tags:
//
//   - `unless:"KEY"` excuses a required field where that other key is given;
//   - `nested:"KEY"` takes that key in place of its own field, if it holds a map of maps;
//   - `path:"true"` makes a string an absolute path, as [Value.AbsolutePath] does.
func (v *Value) Decode(target any) error { return v.decode(reflect.ValueOf(target).Elem()) }

// Build decodes a definition and builds what it defines, with any fault located in v.
func Build[Definition, Built any](v *Value, build func(Definition) (Built, error)) (built Built, err error) {
	var definition Definition
	if err := v.Decode(&definition); err != nil {
		return built, err
	}
	built, err = build(definition)
	if err != nil {
		err = v.Locate(err)
	}
	return built, err
}

// Convert decodes plain Go data into *target by the rules of Decode.
func Convert(plain, target any) error {
	data, err := json.Marshal(plain)
	if err != nil {
		return err
	}
	v, err := ParseFlag("", "", string(data))
	if err != nil {
		return err
	}
	return v.Decode(target)
}

// ToMap returns a struct as plain Go data, by its json tags.
func ToMap(source any) (map[string]any, error) {
	data, err := json.Marshal(source)
	if err != nil {
		return nil, err
	}
	var plain map[string]any
	err = json.Unmarshal(data, &plain)
	return plain, err
}

// FieldKey returns the key of a struct field, or "" if files cannot set it.
func FieldKey(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	if key == "-" {
		return ""
	}
	return key
}

func (v *Value) decode(target reflect.Value) error {
	if target.Type() == reflect.TypeFor[*Value]() {
		target.Set(reflect.ValueOf(v))
		return nil
	}
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return v.decode(target.Elem())
	case reflect.Struct:
		return v.decodeStruct(target)
	case reflect.Map:
		return v.decodeMap(target)
	case reflect.Slice:
		return v.decodeList(target)
	default:
		return v.decodeScalar(target)
	}
}

func (v *Value) decodeStruct(target reflect.Value) error {
	entries, err := v.Entries()
	if err != nil {
		return err
	}
	var keys []string
	fields := slices.DeleteFunc(reflect.VisibleFields(target.Type()), func(f reflect.StructField) bool {
		return FieldKey(f) == ""
	})
	for _, field := range fields {
		keys = append(keys, FieldKey(field))
	}
	for _, entry := range entries {
		i := slices.Index(keys, entry.Key)
		if i < 0 {
			return entry.Errorf("%s", Unknown("key", entry.Key, keys))
		}
		if entry.Kind == Null && fields[i].Tag.Get("file") == "blank" {
			continue
		}
		if err := entry.decodeField(target, fields[i]); err != nil {
			return err
		}
	}
	for i, field := range fields {
		isExcused := field.Tag.Get("unless") != "" && v.Get(field.Tag.Get("unless")) != nil
		if field.Tag.Get("file") == "required" && v.Get(keys[i]) == nil && !isExcused {
			return v.Locate(At(keys[i]).Errorf("this key is required"))
		}
	}
	return nil
}

func (v *Value) decodeField(target reflect.Value, field reflect.StructField) error {
	if v.Kind == Map && len(v.Items) > 0 && v.Items[0].Kind == Map {
		for other := range target.Type().Fields() {
			if other.Tag.Get("nested") == v.Key {
				field = other
			}
		}
	}
	value := target.FieldByIndex(field.Index)
	if err := v.decode(value); err != nil || field.Tag.Get("path") == "" {
		return err
	}
	absolute, err := v.AbsolutePath()
	value.SetString(absolute)
	return err
}

func (v *Value) decodeMap(target reflect.Value) error {
	entries, err := v.Entries()
	if err != nil {
		return err
	}
	target.Set(reflect.MakeMap(target.Type()))
	for _, entry := range entries {
		item := reflect.New(target.Type().Elem()).Elem()
		if err := entry.decode(item); err != nil {
			return err
		}
		target.SetMapIndex(reflect.ValueOf(entry.Key), item)
	}
	return nil
}

func (v *Value) decodeList(target reflect.Value) error {
	if v.Kind != List {
		return v.expected("a list")
	}
	target.Set(reflect.MakeSlice(target.Type(), len(v.Items), len(v.Items)))
	for i, item := range v.Items {
		if err := item.decode(target.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

var truths = map[string]bool{
	"true":  true,
	"yes":   true,
	"on":    true,
	"false": false,
	"no":    false,
	"off":   false,
}

func (v *Value) decodeScalar(target reflect.Value) error {
	switch target.Kind() {
	case reflect.String:
		return v.decodeText(target)
	case reflect.Bool:
		truth, ok := truths[strings.ToLower(v.Text)]
		if !ok {
			return v.expected("true or false")
		}
		target.SetBool(truth)
	case reflect.Float64:
		number, ok := parseNumber(v.Text)
		if !ok {
			return v.expectedNumber("a finite number")
		}
		target.SetFloat(number)
	case reflect.Int, reflect.Int64:
		whole, ok := parseWholeNumber(v.Text)
		if !ok {
			return v.expectedNumber("a whole number")
		}
		target.SetInt(whole)
	default:
		return fmt.Errorf("%s: a file cannot hold a Go %s", v.path, target.Type())
	}
	return nil
}

func (v *Value) decodeText(target reflect.Value) error {
	if v.Kind != Scalar {
		return v.expected("text")
	}
	if strings.ContainsFunc(v.Text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
		return v.Errorf("%q holds a control character", v.Text)
	}
	target.SetString(v.Text)
	return nil
}

// parseWholeNumber also accepts spellings such as 1e3 and 300.0.
func parseWholeNumber(text string) (int64, bool) {
	whole, err := strconv.ParseInt(text, 10, 64)
	if err == nil {
		return whole, !leadingZero.MatchString(text)
	}
	number, ok := parseNumber(text)
	return int64(number), ok && number == math.Trunc(number) && math.Abs(number) <= 1<<53
}

// parseNumber accepts any spelling of a finite number, quoted or not: YAML
// libraries disagree on whether 1e-5 is one.
func parseNumber(text string) (float64, bool) {
	number, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	if number == 0 {
		number = 0 // This turns -0, which would print and hash differently, into 0.
	}
	finite := err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
	return number, finite && !leadingZero.MatchString(text)
}

var (
	// leadingZero matches what is left of 0,05 or 1,000 in a list. YAML 1.1 would read it as octal.
	leadingZero   = regexp.MustCompile(`^[+-]?0\d[\d.]*$`)
	commaInNumber = regexp.MustCompile(`^[+-]?\d+,\d`)
)
