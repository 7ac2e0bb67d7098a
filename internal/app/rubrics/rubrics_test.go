package rubrics

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// marked makes the verdicts of one response from a word like "yn?": met, not met, missing.
func marked(prompt, response, marks string, points ...float64) (all []Verdict) {
	for i, mark := range marks {
		met := map[rune]*bool{'y': new(true), 'n': new(false)}[mark]
		all = append(all, Verdict{
			PromptID:   prompt,
			ResponseID: response,
			Criterion:  string(rune('a' + i)),
			Points:     points[i],
			Met:        met,
		})
	}
	return all
}

func TestScoresMatchWorkedExamples(t *testing.T) {
	points := []float64{7, 5, 10, -6}
	for marks, want := range map[string]*float64{
		"ynyy": new(11.0 / 22),
		"yyyn": new(1.0),
		"nnny": new(-6.0 / 22),
		"nnnn": new(0.0),
		"yyy?": nil,
	} {
		assert.Equal(t, want, score(marked("p", "r", marks, points...)), marks)
	}
	// The examples' means are 0.5 and -0.25. Clipping each first would give 0.25.
	var verdicts []Verdict
	for _, response := range [][3]string{{"p", "0", "yn"}, {"p", "1", "nn"}, {"p", "2", "y?"}, {"q", "0", "ny"}} {
		verdicts = append(verdicts, marked(response[0], response[1], response[2], 8, -2)...)
	}
	assert.Equal(t, 0.125, *Overall(Scores(verdicts)))
	assert.Equal(t, 0.0, *Overall(Scores(verdicts[6:])))
	assert.Nil(t, Overall(Scores(verdicts[4:6])))

	dir := t.TempDir()
	require.NoError(t, WriteVerdicts(dir, "", verdicts, nil))
	again, err := ReadVerdicts(dir)
	require.NoError(t, err)
	assert.Equal(t, verdicts, again, "false and missing stay apart")
}

func TestAVerdictIsOnlyEverAWholeTrueOrFalse(t *testing.T) {
	for reply, want := range map[string]*bool{
		"```json\n{\"explanation\": \"It is incorrect {.\", \"criteria_met\": false}\n```": new(false),
		`<think>{"criteria_met": false}</think> Sure: {"criteria_met": "True"}`:            new(true),

		`{"criteria_met": true} or {"criteria_met": false}`:          nil,
		`Like {"criteria_met": true}. Mine: {"criteria_met": False}`: nil,
		`{"criteria_met": true} is the form. Here it is not met.`:    nil,
		`{"criteria_met": false} is the form. My verdict is true.`:   nil,
		`criteria_met is false, in the form {"criteria_met": true}`:  nil,
		`It did not wait, so: {"criteria_met": true} Thank you.`:     new(true),
		`{"criteria_met": "untrue"}`:                                 nil,
		`{"criteria_met": null}`:                                     nil,
		`{"criteria_met": 1}`:                                        nil,
		`{"explanation": "true"}`:                                    nil,
		`{"explanation": "cut off", "criteria_met": tr`:              nil,
		"incorrect": nil,
		"":          nil,
	} {
		met, _ := readVerdict(reply)
		assert.Equal(t, want, met, reply)
	}
}

const line = `{"prompt_id": "p", "prompt": [{"role": "user", "content": "<hi>"}], ` +
	`"rubrics": [{"criterion": "a", "points": 5, "tags": ["axis:x"]}], "canary": "kept"}`

func TestFilesOfJSONLines(t *testing.T) {
	read := func(text string) ([]Example, error) { return parseExamples("r.jsonl", strings.NewReader(text), true) }
	other := strings.Replace(line, `"p"`, `"q"`, 1)
	examples, err := read("\ufeff" + line + "\r\n\r\n  \n" + other)
	require.NoError(t, err)
	require.Len(t, examples, 2)
	quoted, err := read(strings.Replace(line, "5", `"5"`, 1))
	require.NoError(t, err)
	assert.Equal(t, examples[0].Rubrics, quoted[0].Rubrics)
	written, err := Marshal(examples[:1])
	require.NoError(t, err)
	assert.JSONEq(t, strings.Replace(line, `"canary"`, `"example_tags": [], "canary"`, 1), string(written))

	for _, test := range [][3]string{
		{`"q"`, `"p"`, `the prompt_id "p" is already that of r.jsonl:1`},
		{`"kept"}`, "", "each line must be one whole JSON object"},
		{"5", `"N/A"`, `points must be a number, not "N/A"`},
		{"5", "-5", "its rubrics have no positive points"},
		{`"points"`, `"pts"`, "rubrics[0] needs a criterion, and points"},
		{`"prompt_id"`, `"id"`, "it has no prompt_id"},
		{`"role"`, `"who"`, "prompt must be a list of {role, content}"},
		{"<hi>", "\xe9", "it is not UTF-8"},
	} {
		_, err := read(line + "\n\n" + strings.Replace(other, test[0], test[1], 1))
		assert.ErrorContains(t, err, "r.jsonl:3: "+test[2])
	}

	path := filepath.Join(t.TempDir(), "responses.jsonl")
	require.NoError(
		t,
		os.WriteFile(
			path, []byte(`{"prompt_id": "p", "response": ""}`+"\n"+`{"prompt_id": "z", "response": "x"}`), 0o666,
		),
	)
	_, err = ReadResponses(path, examples)
	assert.ErrorContains(t, err, `responses.jsonl:2: no rubric has the prompt_id "z"`)

	seeds, err := Seeds()
	require.NoError(t, err)
	assert.Contains(t, seeds[0].Tags, "model-written")
}

func TestFilterSaysWhatWent(t *testing.T) {
	var examples []Example
	var verdicts []Verdict
	points := []float64{5, 5, -5}
	for _, test := range [][2]string{
		{"easy", "yyn yyn yyn ynn"},
		{"hard", "nny nny nnn nnn"},
		{"edge", "yyn yyn yyn nnn"},
		{"middling", "yny yyy ynn nny"},
		{"unjudged", "yy? ???"},
	} {
		examples = append(examples, Example{
			PromptID: test[0],
			Rubrics: []Criterion{
				{Criterion: "a", Points: 5},
				{Criterion: "b", Points: 5},
				{Criterion: "c", Points: -5},
			},
		})
		for i, marks := range strings.Fields(test[1]) {
			verdicts = append(verdicts, marked(test[0], string(rune('0'+i)), marks, points...)...)
		}
	}
	filtered := Filter(examples, verdicts, [2]float64{0, 0.75}, 0.75)
	assert.Equal(t, []Dropped{
		{"easy", "", "too easy: its mean score is 0.875"}, {"hard", "", "too hard: its mean score is -0.250"},
		{"edge", "", "all its positive criteria are saturated"}, {"middling", "a", "passes 3 of 4"},
	}, filtered.Dropped)
	assert.Equal(t, []string{"unjudged"}, filtered.Unjudged)
	require.Len(t, filtered.Kept, 2)
	assert.Equal(t, examples[3].Rubrics[1:], filtered.Kept[0].Rubrics, "a penalty that is mostly incurred stays")
}

func TestCheckCountsEachErrorAgainstItsOwnTruths(t *testing.T) {
	verdicts := marked("p", "r", "yynnn?yyn", make([]float64, 9)...)
	for i, exact := range marked("", "", "nnnnyyyy?", make([]float64, 9)...) {
		verdicts[i].Truth = exact.Met
	}
	checked, err := Check(verdicts)
	require.NoError(t, err)
	assert.Equal(
		t,
		[]int{2, 4, 1, 3, 1},
		[]int{
			checked.FalsePositive.K,
			checked.FalsePositive.N,
			checked.FalseNegative.K,
			checked.FalseNegative.N,
			checked.Missing,
		},
	)
	_, err = Check(verdicts[8:])
	assert.ErrorContains(t, err, "no verdict has an exact truth")
}

func TestOnlyUsableCriteriaAreKeptFromAWriter(t *testing.T) {
	assert.Equal(
		t,
		[]Criterion{{Criterion: "Asks.", Points: 4}, {Criterion: "Guesses.", Points: -10}},
		readRubric(`Here: {"rubrics": [
		{"criterion": " Asks. ", "points": 4, "formula": "true"}, {"criterion": "asks.", "points": 2},
		{"criterion": "", "points": 2}, {"criterion": "Idle.", "points": 0},
		{"criterion": "Huge.", "points": 50}, {"criterion": "Guesses.", "points": -10}]}`),
	)
}
