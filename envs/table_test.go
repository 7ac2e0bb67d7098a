package envs_test

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/sheet"
	"github.com/rewardlab/rewardlab/internal/envtest"
)

const tumours = `name: tumours
max_turns: 3
cases: {file: cases.csv, state: diagnosis}
findings:
  - {name: age, cuts: [50], known: true}
  - {name: radius, cuts: [12, 15.5]}
  - {name: site}
  - {name: biopsy, columns: [grade, margin], cost: 0.2}
actions: [{name: reassure}, {name: operate}]
states:
  - {name: benign, group: low, utility: [1, 0]}
  - {name: malignant, group: high, utility: [-2, 1]}
`

const clean = `patient,diagnosis,age,radius,site,grade,margin
Ann,benign,41,11.25,left,1,clear
Bo,benign,50,12,right,1,clear
Cy,benign,63,9.125,,2,clear
Di,benign,38,13.5,left,1,clear
Ed,malignant,70,15.5,right,3,involved
Flo,malignant,55,1021.75,left,2,involved
Gus,malignant,49,,right,3,clear
`

func parseTable(t *testing.T, definition, table string) (envs.Env, error) {
	return envtest.FromTable(t.TempDir(), definition, table)
}

func TestCellsBecomeNamedValues(t *testing.T) {
	env, err := parseTable(t, strings.Replace(tumours, "state: diagnosis", "state: diagnosis, holdout: 0", 1), clean)
	require.NoError(t, err)
	spec := env.Spec()
	assert.Equal(t, []string{"radius", "site", "biopsy", "age"}, spec.Findings)
	assert.Equal(t, []string{"under 12", "12 to under 15.5", "15.5 or more", "unknown"}, spec.Values(0))
	assert.Equal(t, []string{"left", "right", "unknown"}, spec.Values(1))
	assert.Contains(t, spec.Values(2), "grade=3, margin=involved")
	assert.Equal(t, 3, spec.Questions().Len())
	assert.Equal(t, 1+4+3+(3+2)+2, spec.Inputs, "each column has an input for each value")

	seen := map[string]float64{}
	for _, root := range envs.TableOf(env).Training.Roots() {
		seen[spec.EvidenceValues(env.Start(root.Case))["age"]] += 7 * root.P
	}
	assert.InDeltaMapValues(t, map[string]float64{"under 50": 3, "50 or more": 4}, seen, 1e-12)
}

func TestATableAsPeopleSaveItIsTheSameEnvironment(t *testing.T) {
	lines := strings.Split(strings.TrimSpace(clean), "\n")
	slices.Reverse(lines[1:])
	want, err := parseTable(t, tumours, clean)
	require.NoError(t, err)
	for name, table := range map[string]string{
		"semicolons":    strings.NewReplacer(",", ";", "1021.75", "1.021,75", ".", ",").Replace(clean),
		"tabs":          strings.ReplaceAll(clean, ",", "\t"),
		"a title":       "Tumours, \"all\" of them\nsep=,\n\n" + clean,
		"empty rows":    strings.ReplaceAll(clean, "\n", "\n,,,,,,\n\n"),
		"spaces":        strings.ReplaceAll(clean, ",", " ,\u00a0"),
		"capitals":      strings.ToUpper(clean),
		"some capitals": strings.Replace(clean, "left", "Left", 1),
		"NA":            strings.Replace(strings.Replace(clean, ",,", ",NA,", 1), ",,", ",#N/A,", 1),
		"Windows":       "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"thousands":     strings.Replace(clean, "1021.75", `"1,021.75"`, 1),
		"floats":        strings.ReplaceAll(clean, ",1,", ",1.0,"),
		"other order":   strings.Join(lines, "\n"),
		"other unused":  strings.ReplaceAll(clean, "Ann", "Anna"),
	} {
		env, err := parseTable(t, tumours, table)
		require.NoError(t, err, name)
		assert.Equal(t, want.Spec().Version, env.Spec().Version, name)
	}
	other, err := parseTable(t, tumours, strings.Replace(clean, "13.5", "16", 1))
	require.NoError(t, err)
	assert.NotEqual(t, want.Spec().Version, other.Spec().Version)
}

func TestAFaultInATableNamesItsRowAndColumn(t *testing.T) {
	for _, test := range []struct{ from, to, want string }{
		{"13.5", "large", `row 5, column radius: expected a number, since its finding has cuts, and found "large"`},
		{"Ed,malignant", "Ed,malign", `row 6, column diagnosis: unknown state "malign"; did you mean`},
		{"Ed,malignant", "Ed,", "row 6, column diagnosis: the state is missing"},
		{"13.5", "13,5", "row 5 has 8 cells, and the header 7"},
		{",3,clear\n", ",3,clear\nTotal: 7\n", "row 9 has 1 cells"},
		{"Di,", `"Di,`, `row 5: extraneous or missing "`},
		{"radius,", "raduis,", `row 1: unknown column "radius"; did you mean "raduis"?`},
		{"patient", "Site", `two columns are named "site"`},
		{"left", "l\xe9ft", "not text in UTF-8"},
	} {
		_, err := parseTable(t, tumours, strings.Replace(clean, test.from, test.to, 1))
		assert.ErrorContains(t, err, test.want)
	}
	_, err := parseTable(t, tumours, "diagnosis;age;radius;site;grade;margin\nbenign;1.234;12;left;1;clear")
	assert.ErrorContains(t, err, "row 2, column age: 1.234 could be 1.234 or 1234")
}

func TestAFaultInATablesDefinitionNamesItsKey(t *testing.T) {
	for _, test := range []struct{ from, to, want string }{
		{"[12, 15.5]", "[15, 12]", "6: findings[1].cuts: each must be higher"},
		{"{name: site}", "{name: site, prevalence: 0.5}", `7: findings[2].prevalence: unknown key`},
		{"{name: site}", "{name: Diagnosis}", "7: findings[2]: the column Diagnosis is used by cases.state already"},
		{"known: true", "known: true, cost: 1", "5: findings[0].cost: a known finding is free"},
		{"state: diagnosis", "state: diagnosis, split: patient", `column patient: expected train or test, found "Ann"`},
		{"state: diagnosis", "state: diagnosis, split: patient, holdout: 0.2", "3: cases.holdout: the rows are"},
		{"state: diagnosis", "state: diagnosis, weight: patient", "row 2, column patient: a weight must be a number"},
		{"cases.csv", "lost.csv", "3: cases.file: cannot read the table"},
	} {
		_, err := parseTable(t, strings.Replace(tumours, test.from, test.to, 1), clean)
		assert.ErrorContains(t, err, test.want)
	}
}

func TestHoldoutIsStratifiedAndTellsEqualRowsApart(t *testing.T) {
	header, _, _ := strings.Cut(clean, "\n")
	table := header + strings.Repeat("\nA,benign,41,11,left,1,clear", 90) +
		strings.Repeat("\nB,malignant,41,11,left,1,clear", 10)
	env, err := parseTable(t, tumours, table)
	require.NoError(t, err)
	heldOut := envs.TableOf(env).HeldOut
	assert.Equal(t, []int{27, 3}, []int{heldOut.Count(envs.Low), heldOut.Count(envs.High)})
}

func TestAStoredTableIsTheSameEnvironmentAndNoMore(t *testing.T) {
	env, err := parseTable(t, tumours, clean)
	require.NoError(t, err)
	data, err := envs.TableOf(env).Parquet()
	require.NoError(t, err)
	stored := envs.TableOf(env).Stored()
	name := stored.Cases.File
	stored.Cases.File = filepath.Join(t.TempDir(), "cases.parquet")
	require.NoError(t, os.WriteFile(stored.Cases.File, data, 0o666))

	again, err := envs.NewTable(stored)
	require.NoError(t, err)
	assert.Equal(t, env.Spec().Version, again.Spec().Version)
	assert.Equal(t, name, envs.TableOf(again).Stored().Cases.File)

	kept, err := sheet.ReadAll(stored.Cases.File, "diagnosis")
	require.NoError(t, err)
	columns := lo.Map(kept.Columns, func(c *sheet.Column, _ int) string { return c.Name })
	assert.ElementsMatch(t, []string{"diagnosis", "split", "age", "radius", "site", "grade", "margin"}, columns)
	radii := kept.Column("radius").Cells()
	assert.False(t, lo.SomeBy(radii, func(cell *sheet.Cell) bool { return cell.IsNumber }))
}

func TestATableTooLargeSaysWhatToReduce(t *testing.T) {
	names := lo.Times(40, func(f int) string { return fmt.Sprint("f", f) })
	table := "state," + strings.Join(names, ",")
	for row := range 300 {
		cells := lo.Times(40, func(f int) string { return fmt.Sprint(row / (1 + f) % 3) })
		table += "\nwell," + strings.Join(cells, ",")
	}
	definition := "name: n\nmax_turns: 12\ncases: {file: cases.csv, state: state}\nactions: [{name: a}]\n" +
		"states: [{name: well, group: low, utility: [1]}]\n" +
		"findings: [{name: " + strings.Join(names, "}, {name: ") + "}]"
	env, err := parseTable(t, definition, table)
	require.NoError(t, err)
	_, err = env.Graph(envs.Reads{})
	assert.Regexp(t, `too large .* from 40 findings and 210 training rows, .* lower max_turns to 5,`, err)
}

func TestARuleComparesANamedValue(t *testing.T) {
	named := strings.Replace(valid, "prevalence: 0.25", "values: {low: 0.2, risk: 0.7, high: 0.1}", 1)
	withRule := func(rule string) (envs.Env, error) {
		text := strings.Replace(named, `not "Chest pain (à l'effort)"`, `"Chest pain (à l'effort)" `+rule, 1)
		return envs.Parse("small.yaml", []byte(text))
	}
	for rule, share := range map[string]float64{`== "high"`: 0.1, `!= low`: 0.8, `== risk`: 0.7} {
		env, err := withRule(rule)
		require.NoError(t, err)
		graph, err := env.Graph(envs.Reads{})
		require.NoError(t, err)
		assert.InDelta(t, 0.25*share, graph.Roots()[1].P, 1e-15, rule)
	}
	for rule, want := range map[string]string{
		`== "hihg"`: `did you mean "high"?`,
		`> "low"`:   "takes only == and !=",
		``:          "takes only == and !=",
	} {
		_, err := withRule(rule)
		assert.ErrorContains(t, err, want)
	}
}

// valuesOf reads a table of a state and one finding, x.
func valuesOf(t *testing.T, finding, table string) ([]string, error) {
	env, err := parseTable(t, "name: n\nmax_turns: 2\ncases: {file: cases.csv, state: dx, holdout: 0}\n"+
		"findings: ["+finding+"]\nactions: [{name: a}]\nstates: [{name: well, group: low, utility: [1]}]", table)
	if err != nil {
		return nil, err
	}
	return env.Spec().Values(0), nil
}

func TestCodesAreText(t *testing.T) {
	for cells, want := range map[string][]string{
		"250.1 250.10 401.9":                    {"250.1", "250.10", "401.9"},
		"7 007 8":                               {"007", "7", "8"},
		"900000000000207008 900000000000207009": {"900000000000207008", "900000000000207009"},
		"Na Cl NA ?":                            {"Cl", "Na", "unknown"},
		"1.0 2.0 Nan":                           {"1", "2", "unknown"},
		"1E3 1000":                              {"1000", "1E3"},
	} {
		values, err := valuesOf(t, "{name: x}", "dx,x\nwell,"+strings.ReplaceAll(cells, " ", "\nwell,"))
		require.NoError(t, err)
		assert.Equal(t, want, values)
	}
}

func TestCodesAreStatesOfTheirOwnAndSurviveStoring(t *testing.T) {
	definition := func(states ...string) string {
		return "name: n\nmax_turns: 2\ncases: {file: cases.csv, state: dx, holdout: 0}\nfindings: [{name: x}]\n" +
			"actions: [{name: a}]\nstates: [{group: low, utility: [1], name: " +
			strings.Join(states, "}, {group: low, utility: [1], name: ") + "}]"
	}
	const table = "dx,x\n250.1,007\n250.10,7\n250.10,Na\n08,"
	_, err := parseTable(t, definition("250.1", "8"), table)
	require.ErrorContains(t, err, `unknown state "250.10"`)

	env, err := parseTable(t, definition("250.10", "250.1", "8"), table)
	require.NoError(t, err)
	shares := lo.Map(envs.TableOf(env).Training.Roots(), func(root envs.Class, _ int) float64 { return root.P })
	assert.Equal(t, []float64{0.5, 0.25, 0.25}, shares)
	assert.Equal(t, env.Spec().Version, storedAgain(t, env).Spec().Version)
	assert.Equal(t, []string{"007", "7", "Na", "unknown"}, storedAgain(t, env).Spec().Values(0))
}

func storedAgain(t *testing.T, env envs.Env) envs.Env {
	data, err := envs.TableOf(env).Parquet()
	require.NoError(t, err)
	stored := envs.TableOf(env).Stored()
	stored.Cases.File = filepath.Join(t.TempDir(), "cases.parquet")
	require.NoError(t, os.WriteFile(stored.Cases.File, data, 0o666))
	again, err := envs.NewTable(stored)
	require.NoError(t, err)
	return again
}

func TestAColumnsNumbersAreReadByItsOwnHabits(t *testing.T) {
	const findings = "{name: x, cuts: [2]}, {name: other}"
	values, err := valuesOf(t, findings, "dx;x;other\nwell;1,319;250.1\nwell;2,032;401.9")
	require.NoError(t, err)
	assert.Equal(t, []string{"under 2", "2 or more"}, values)

	_, err = valuesOf(t, findings, "dx;x;other\nwell;1.319;0,5")
	require.ErrorContains(t, err, "1.319 could be 1.319 or 1319")
	_, err = valuesOf(t, findings, "dx;x;other\nwell;1,5;1.319")
	assert.NoError(t, err, "a column without cuts needs no number")
}

// coinFlips returns a table whose rows have so many findings that bear on nothing, each row several times.
func coinFlips(t *testing.T, rows, findings int, copies func(row int) int) *envs.Table {
	return drawn(t, rows, findings, copies, func(random *rand.Rand) []int {
		return lo.Times(findings, func(int) int { return random.IntN(2) })
	})
}

func drawn(t *testing.T, rows, findings int, copies func(row int) int, draw func(*rand.Rand) []int) *envs.Table {
	random := rand.New(rand.NewPCG(1, 2))
	names := lo.Times(findings, func(f int) string { return fmt.Sprint("f", f) })
	table := "dx," + strings.Join(names, ",")
	for row := range rows {
		cells := lo.Map(draw(random), func(cell, _ int) string { return fmt.Sprint(cell) })
		table += strings.Repeat("\n"+[]string{"well,", "ill,"}[row%2]+strings.Join(cells, ","), copies(row))
	}
	env, err := parseTable(t, "name: n\nmax_turns: 2\ncases: {file: cases.csv, state: dx}\nactions: [{name: a}]\n"+
		"states: [{name: well, group: low, utility: [1]}, {name: ill, group: high, utility: [0]}]\n"+
		"findings: [{name: "+strings.Join(names, "}, {name: ")+"}]", table)
	require.NoError(t, err)
	assert.Equal(t, env.Spec().Version, storedAgain(t, env).Spec().Version)
	return envs.TableOf(env)
}

func count(table *envs.Table) [2]int {
	return [2]int{table.Training.Count(envs.All), table.HeldOut.Count(envs.All)}
}

func once(int) int { return 1 }

func TestCopiesOfARowAreOneCase(t *testing.T) {
	alone := count(coinFlips(t, 30, 12, once))
	for _, copies := range []int{2, 10, 100, 1000} {
		assert.Equal(t, alone, count(coinFlips(t, 30, 12, func(int) int { return copies })))
	}

	oversampled := coinFlips(t, 30, 12, func(row int) int { return 1 + 8*(row%2) })
	assert.Equal(t, alone, count(oversampled))
	assert.InDelta(t, 0.9, oversampled.Training.Roots()[1].P, 1e-12, "the copies stay as weight")

	assert.Equal(t, alone, count(coinFlips(t, 30, 12, func(row int) int { return 50 + row })))
	assert.Equal(t, count(coinFlips(t, 300, 4, once)), count(coinFlips(t, 300, 4, func(int) int { return 3 })))
}

func TestRowsThatAreEqualByChanceStaySeparateCases(t *testing.T) {
	for _, findings := range []int{1, 3, 8, 12} {
		assert.Zero(t, coinFlips(t, 2000, findings, once).Copies())
	}
	oneHot := func(random *rand.Rand) []int {
		cells := make([]int, 12)
		for answer := range 3 {
			cells[4*answer+random.IntN(4)] = 1
		}
		return cells
	}
	assert.Zero(t, drawn(t, 2000, 12, once, oneHot).Copies())

	clustered := func(random *rand.Rand) []int {
		cluster := random.IntN(8)
		return lo.Times(20, func(f int) int { return (bits.OnesCount(uint(cluster&f)) + random.IntN(20)/19) % 2 })
	}
	assert.Zero(t, drawn(t, 2000, 20, once, clustered).Copies())
	assert.Positive(t, drawn(t, 2000, 20, func(row int) int { return 1 + 9*(row%3/2) }, clustered).Copies())
}
