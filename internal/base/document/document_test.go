package document

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type sample struct {
	Name  string             `json:"name" file:"required"`
	Count int                `json:"count"`
	On    bool               `json:"on"`
	Rates map[string]float64 `json:"rates"`
	Tags  []string           `json:"tags"`
}

func read(text string) (sample, error) {
	var s sample
	root, err := Parse("f.yaml", []byte(text))
	if err == nil {
		err = root.Decode(&s)
	}
	return s, err
}

func TestSpellingsOfOneFile(t *testing.T) {
	const clean = "name: Éa.B c\ncount: 1000\non: true\nrates: {A: 1e-5, a: 2}\n"
	want := sample{Name: "Éa.B c", Count: 1000, On: true, Rates: map[string]float64{"A": 1e-5, "a": 2}}
	for name, text := range map[string]string{
		"clean":           clean,
		"byte-order mark": "\ufeff" + clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"markers":         "---\n" + clean + "---\n",
		"JSON": "{\n\t\"name\": \"\\u00c9a.B c\",\n\t\"count\": 1000.0,\n\t\"on\": true,\n" +
			"\t\"rates\": {\"A\": 0.00001, \"a\": 2}\n}",
		"other numbers": "name: Éa.B c\ncount: 1_000\non: Yes\nrates: {A: '1e-5', a: +2.}\n",
		"merge keys": "<<: [&first {name: Éa.B c, count: 1}, {name: other}, *first]\ncount: 1e3\non: true\n" +
			"rates: {A: 1e-5, a: 2}\n",
	} {
		got, err := read(text)
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestErrorsNameFileLineAndKey(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 10; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 8))
	}
	for text, want := range map[string]string{
		"name: a\ncuont: 1":          `f.yaml:2: cuont: unknown key "cuont"; did you mean "count"?`,
		"name: a\nzzz: 1":            `f.yaml:2: zzz: unknown key "zzz"; choose from name, count, on, rates, tags`,
		"name: a\n\nname: b":         `f.yaml:3: name: repeated key; it is first set on line 1`,
		"count: 1":                   `f.yaml:1: name: this key is required`,
		"name: a\ncount: 1.5":        `f.yaml:2: count: expected a whole number, found "1.5"`,
		"name: a\ncount:":            `f.yaml:2: count: expected a whole number, found nothing`,
		"name: a\nrates:\n  x: .nan": `f.yaml:3: rates.x: expected a finite number, found ".nan"`,
		"name: a\ntags:\n- a\n- [b]": `f.yaml:4: tags[1]: expected text, found a list`,
		"name: \"a\\0\"":             `f.yaml:1: name: "a\x00" holds a control character`,
		"name: a\n\tcount: 1":        `(indent with spaces, not tabs)`,
		"```yaml\nname: a\n```": `f.yaml:1: not valid YAML: found character that cannot start any token ` +
			`(remove this Markdown fence)`,
		"name:\u00a0a\ncount: 1": `f.yaml:1: not valid YAML: mapping values are not allowed in this context ` +
			`(this line has a no-break space`,
		"name: a\n---\nname: b": `f.yaml:2: a second YAML document`,
		"# nothing":             `f.yaml: the file is empty`,
		"- a":                   `f.yaml:1: expected keys with values, found a list`,
		"name: &a [*a]":         `nested more than 32 levels`,
		bomb:                    `expands to more than`,
	} {
		_, err := read(text)
		assert.ErrorContains(t, err, want)
	}
}

func TestMarshalSuitsYAML11(t *testing.T) {
	want := sample{
		Name:  "no",
		Rates: map[string]float64{"1e3": 1e-7, "big": 1e21},
		Tags:  []string{"=", "<<", "a: b", "null", "two\nlines", " 1"},
	}
	text, err := Marshal(want)
	require.NoError(t, err)
	assert.Contains(t, string(text), `name: "no"`)
	assert.Contains(t, string(text), `{"1e3": 1.0e-7, big: 1.0e+21}`)
	got, err := read(string(text))
	require.NoError(t, err)
	assert.Equal(t, want, got)
}
