package document

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATagIsRefused(t *testing.T) {
	for _, text := range []string{
		"name: ! correct",
		"name: !correct",
		"name: !fever and cough",
		"name: !!correct",
		"name: ! 'quoted'",
		"name: &first ! correct",
		"\ufeffname: ! correct",
		"count: 1\r\nname:\r\n  ! correct",
		`{"tags": ["é😀"], name: ! correct}`,
		"name: a\ntags: [a, ! b]",
		"! name: a",
	} {
		_, err := read(text)
		assert.ErrorContains(t, err, "as a tag", text)
	}
	got, err := read("name: !!str 5\ntags: !!python/tuple ['! a', a != b, wow!]")
	require.NoError(t, err)
	assert.Equal(t, sample{Name: "5", Tags: []string{"! a", "a != b", "wow!"}}, got)
}

func TestAFlagKeepsWhatWasTyped(t *testing.T) {
	for typed, want := range map[string]string{
		"! correct":     "! correct",
		"!correct":      "!correct",
		"&a b":          "&a b",
		"arm #2":        "arm #2",
		`"a" == action`: `"a" == action`,
		`"quoted"`:      "quoted",
	} {
		v, err := ParseFlag("--set", "name", typed)
		require.NoError(t, err)
		assert.Equal(t, want, v.Text)
	}
}

func TestACommaInANumberIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"[0,05]":     "05 has a leading zero",
		"[1,000]":    "000 has a leading zero",
		"[{a: 0,5}]": "5 is read as a key with no value",
		"- 1,500":    `found "1,500"; a comma separates values`,
	} {
		root, err := Parse("f.yaml", []byte(text))
		if err == nil {
			err = root.Decode(new([]float64))
		}
		assert.ErrorContains(t, err, want)
	}
}

func TestWarningsNameWhatYAMLHasDropped(t *testing.T) {
	for text, want := range map[string]string{
		"a: [300, 1,500]":         "f.yaml:1: a: 1,500 is read as two numbers",
		"a: [0,1, 0,25]":          "0,1 is read as two numbers",
		"a: arm #2":               `reads "#2" as a comment, so the value is just "arm"`,
		"a:\n- the # of days":     `a[0]: YAML reads "# of days" as a comment`,
		"a: &more credit":         `reads "&more" as an anchor`,
		"a: [100,200,300]":        "",
		"a: [100, 200,\n  300]":   "",
		"a: [0.1,0.2, 0.3]":       "",
		"a: arm # the second":     "",
		"a: 2 #two":               "",
		"a: &rate 1e-3":           "",
		"a: &one credit\nb: *one": "",
		"a: 'arm #2' #quoted":     "",
	} {
		root, err := Parse("f.yaml", []byte(text))
		require.NoError(t, err)
		if want == "" {
			assert.Empty(t, root.Warnings(), text)
		} else if assert.Len(t, root.Warnings(), 1, text) {
			assert.Contains(t, root.Warnings()[0], want)
		}
	}
}

func TestJSONMayEscapeAnEmoji(t *testing.T) {
	got, err := read(`{"name": "\ud83d\ude00 \\ud83d\\ude00 \\\uD83D\uDE00"}`)
	require.NoError(t, err)
	assert.Equal(t, `😀 \ud83d\ude00 \😀`, got.Name)
}
