package live

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/internal/base/document"
)

// read takes the keys of a file, and the names and texts of the files beside it.
func read(t *testing.T, text string, files ...string) (*definition, error) {
	t.Helper()
	dir := t.TempDir()
	for _, file := range lo.Chunk(append([]string{"desk.py", "class Desk: ..."}, files...), 2) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, file[0]), []byte(file[1]), 0o666))
	}
	v, err := document.Parse(filepath.Join(dir, "env.yaml"), []byte("python: desk.py:Desk\n"+text))
	require.NoError(t, err)
	return readDefinition(v)
}

func TestArgumentsKeepTheirTypes(t *testing.T) {
	d, err := read(t, `args: {n: 3, rate: 1e-3, whole: 2.0, flag: False, code: "007", word: "no", none: null}`)
	require.NoError(t, err)
	const want = `{"n":3,"rate":0.001,"whole":2.0,"flag":false,"code":"007","word":"no","none":null}`
	assert.Equal(t, want, string(d.Args)) //nolint:testifylint // To Python, 2.0 is not 2.
}

func TestBadKeysAreRefusedBeforeAnyCodeRuns(t *testing.T) {
	for text, message := range map[string]string{
		"args: {slippery: no}":            `write true, false or null in place of no, or "no"`,
		"args: [1]":                       "expected keys with values",
		"max_turns: 20000":                "must be from 1 to 10000",
		"max_turns: 0":                    "must be from 1 to 10000",
		"actions: []":                     "needs at least one action",
		"observe: reduce":                 "expected FILE.py:NAME",
		"value: missing.py:f":             "missing.py",
		"texts: {n: 1..20}":               "write a range as {from: 1, to: 20}",
		"texts: {n: {from: 3, to: 1}}":    "counting up",
		"texts: {n: {from: 1, to: 5000}}": "needs from 1 to 4096 numbers",
		"texts: {n: {from: 1}}":           "to",
		"cases: [a]":                      "a case is keywords for reset",
		"cases: []":                       "needs from 1 to",
		"valeu: worth":                    `did you mean "value"`,
	} {
		_, err := read(t, text)
		assert.ErrorContains(t, err, message, text)
	}
}

func TestARangeOfNumbersIsTheSameAsTheirList(t *testing.T) {
	d := lo.Must(read(t, "texts: {n: {from: -1, to: 1}, word: [007, a]}"))
	assert.JSONEq(t, `{"n": ["-1", "0", "1"], "word": ["007", "a"]}`, string(d.Texts))
}

func TestAnIdIsToldFromANameInPython(t *testing.T) {
	for _, id := range []string{"gym:Taxi-v4", "gym:minigrid:Empty-v0", "textarena:Bandit-v0", "gem:game:Sokoban"} {
		assert.True(t, IsName(id) && IsRegistered(id), id)
	}
	for _, name := range []string{"my-envs/desk.py:Desk", "C:/desk.py:Desk", "envs.desk:Desk.Small"} {
		assert.False(t, IsRegistered(name), name)
	}
}

func TestTheVersionGoesByContentAndNotByPlace(t *testing.T) {
	version := func(text string, files ...string) string { return lo.Must(read(t, text, files...)).version("") }
	usual := version("args: {a: 1, b: 2}")
	assert.Equal(t, usual, version("args: {b: 2, a: 1}\ntimeout: 5\ndescription: mine"))
	assert.NotEqual(t, usual, version("args: {a: 1, b: 3}"))
	assert.NotEqual(t, usual, version("args: {a: 1, b: 2}", "desk.py", "class Desk: pass"))
	assert.Equal(t, version("value: v.py:f", "v.py", "1"), version("value: v.py:f", "v.py", "1"))
	assert.NotEqual(t, version("value: v.py:f", "v.py", "1"), version("value: v.py:f", "v.py", "2"))
	assert.NotEqual(t, version("cases: c.csv", "c.csv", "n\n1"), version("cases: c.csv", "c.csv", "n\n2"))
}

func TestCasesAsPeopleSaveThemGiveTheSameKeywords(t *testing.T) {
	const want = `[{"code":"007","hard":true,"rate":0.5,"text":"a; b; c; d; e\nf"},
		{"code":"12","hard":false,"rate":null,"text":"unknown"}]`
	for name, text := range map[string]string{
		"plain.csv": "code,hard,rate,text\n007,true,0.5,\"a; b; c; d; e\nf\"\n12,false,,unknown\n",
		"excel.csv": "\ufeffMy cases;;;\r\n\r\ncode;hard;rate;text\r\n007;TRUE;0,5;\"a; b; c; d; e\nf\"\r\n;;;\r\n" +
			"12;FALSE;;unknown\r\n",
		"pandas.csv": ",code,hard,rate,text\n0,007,True,0.5,\"a; b; c; d; e\nf\"\n1,12,False,NaN,unknown\n",
		"lines.jsonl": `{"code":"007","hard":true,"rate":0.5,"text":"a; b; c; d; e\nf"}` + "\r\n\r\n" +
			`{"code":"12","hard":false,"rate":null,"text":"unknown"}`,
		"list.json": want,
	} {
		d, err := read(t, "cases: "+name, name, text)
		require.NoError(t, err, name)
		assert.JSONEq(t, want, string(lo.Must(json.Marshal(d.cases.keywords))), name)
	}
}

func TestCopiesOfACaseStayOnOneSideOfTheHoldout(t *testing.T) {
	rows := func(distinct int) []json.RawMessage {
		return lo.Times(3*distinct, func(i int) json.RawMessage { return fmt.Appendf(nil, `{"n":%d}`, i%distinct) })
	}
	assert.Empty(t, lo.Must(newCaseList(rows(29))).heldOut)

	list := lo.Must(newCaseList(rows(40)))
	assert.Len(t, list.heldOut, 3*12)
	texts := func(list *caseList, rows []int) []string {
		return lo.Map(rows, func(row, _ int) string { return string(list.keywords[row]) })
	}
	assert.Empty(t, lo.Intersect(texts(list, list.training), texts(list, list.heldOut)))

	backwards := rows(40)
	slices.Reverse(backwards)
	other := lo.Must(newCaseList(backwards))
	assert.ElementsMatch(t, texts(list, list.heldOut), texts(other, other.heldOut))
}

func TestTheLedgerNamesThePartThatDiffers(t *testing.T) {
	l := newLedger()
	play := func(observation string) error {
		return l.enter(&episode{moves: []string{"a", "b"}, result: result{observation: observation}})
	}
	require.NoError(t, play(`{"room":[1,{"id":"x"}],"n":1}`))
	require.NoError(t, play(`{"room":[1,{"id":"x"}],"n":1}`))
	assert.ErrorContains(t, play(`{"room":[1,{"id":"y"}],"n":1}`),
		`at step 2, the observation["room"][1]["id"] was "x", and then "y"`)
}
