package draft

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/envs"
)

// drafted writes a table of 90 rows, of which every third is ill.
func drafted(t *testing.T, header string, cells func(row int) string) (string, []string, envs.Env) {
	table := "state," + header
	for row := range 90 {
		table += fmt.Sprintf("\n%s,%s", []string{"ill", "well", "well"}[row%3], cells(row))
	}
	dir := t.TempDir()
	path := filepath.Join(dir, "my: cases.csv")
	require.NoError(t, os.WriteFile(path, []byte(table), 0o666))
	text, warnings, err := Env(path, "State", dir)
	require.NoError(t, err)
	env, err := envs.Parse(filepath.Join(dir, "env.yaml"), text)
	require.NoError(t, err)
	return string(text), warnings, env
}

func TestColumnsThatWouldMisleadAreLeftOut(t *testing.T) {
	_, warnings, env := drafted(t, "row,name,seen,dose,score,same,lab,no,\"a: {b} #c\"", func(row int) string {
		lab := strings.Replace(fmt.Sprint(row%11), "10", "<5", 1)
		return fmt.Sprintf("%d,P%d,2024-01-%02d,%d mg,%d.5,x,%s,%d,%d",
			row, row, 1+row%28, row%7, 100*min(row%3, 1)+row, lab, row%2, row%5)
	})
	assert.Equal(t, []string{"no", "a: {b} #c"}, env.Spec().Findings)
	reasons := []string{"an id", "an id", "a date", "units", "give the answer away", "one value", `row 12 has "<5"`}
	require.Len(t, warnings, len(reasons))
	for i, reason := range reasons {
		assert.Contains(t, warnings[i], reason)
	}
}

func TestTheBinsAreThirdsOfTheTrainingRows(t *testing.T) {
	_, _, env := drafted(t, "size", func(row int) string { return fmt.Sprint(float64(row*37%90) + 0.25) })
	counts := map[int]float64{}
	for _, row := range env.(*envs.AskCommit).Population().Classes {
		counts[env.Spec().Value(row.Case, 0)]++
	}
	assert.Equal(t, map[int]float64{0: 21, 1: 21, 2: 21}, counts)
}

func TestNoHeldOutRowChangesADraft(t *testing.T) {
	draftWith := func(heldOutSize int) string {
		text, _, _ := drafted(t, "part,size", func(row int) string {
			if row >= 60 {
				return fmt.Sprint("Test,", heldOutSize*row)
			}
			return fmt.Sprint("train,", row%13)
		})
		_, afterPath, _ := strings.Cut(text, "  state:")
		return afterPath
	}
	assert.Contains(t, draftWith(0), "cuts: [4, 8]")
	assert.Equal(t, draftWith(0), draftWith(-9))
}

func TestDatesAsSerialNumbersAreLeftOutAndCodesAreNotBinned(t *testing.T) {
	text, warnings, env := drafted(t, "visit_date,seen,salary,icd,zip", func(row int) string {
		icd := []string{"250.1", "250.10", "401.9", "428", "486"}[row%5]
		return fmt.Sprintf("%d.5,%d,%d,%s,0%d", 45000+row%40*9, 44000+row%40*9, 20000+row%40*1500, icd, 2100+row%7)
	})
	assert.Equal(t, []string{"salary", "icd", "zip"}, env.Spec().Findings)
	assert.Equal(t, 2, strings.Count(fmt.Sprint(warnings), "a date"))
	assert.Contains(t, text, "{name: icd}")
	assert.Contains(t, env.Spec().Values(2), "02100")
}

func TestParquetKeepsCodesApart(t *testing.T) {
	type row struct {
		Dx   string  `parquet:"dx"`
		Code int64   `parquet:"code"`
		Dose float32 `parquet:"dose"`
	}
	var rows []row
	for i := range 60 {
		dx := []string{"007", "7", "250.10"}[i%3]
		rows = append(rows, row{dx, 900000000000207008 + int64(i%2), 1e6 * float32(i%4)})
	}
	dir := t.TempDir()
	require.NoError(t, parquet.WriteFile(filepath.Join(dir, "cases.parquet"), rows))
	text, _, err := Env(filepath.Join(dir, "cases.parquet"), "dx", dir)
	require.NoError(t, err)
	env, err := envs.Parse(filepath.Join(dir, "env.yaml"), text)
	require.NoError(t, err)
	assert.Len(t, env.Spec().States, 3)
	assert.Equal(t, "250.10", env.Spec().States[2].Name)
	assert.Equal(t, []string{"900000000000207008", "900000000000207009"}, env.Spec().Values(0))
	assert.Equal(t, []string{"0", "1000000", "2000000", "3000000"}, env.Spec().Values(1))
}

func TestAColumnThatGivesTheAnswerAwayStaysIfItIsTheOnlyOne(t *testing.T) {
	dir := t.TempDir()
	table := filepath.Join(dir, "cases.csv")
	require.NoError(t, os.WriteFile(table, []byte("dx,ion\n"+strings.Repeat("a,Na\nb,Cl\nc,\n", 12)), 0o666))
	text, warnings, err := Env(table, "dx", dir)
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(warnings), "give the answer away")
	env, err := envs.Parse(filepath.Join(dir, "env.yaml"), text)
	require.NoError(t, err)
	assert.Equal(t, []string{"Cl", "Na", "unknown"}, env.Spec().Values(0))
}
