package analysis

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/results"
)

func TestNoticesTellMissingFromFailed(t *testing.T) {
	f := newFolder(worth(1), "e/a", "e/b", "e/old")
	f.Seeds = []int64{0, 1, 2}
	f.Conditions[2].Earlier = true
	f.addValues("e/a", 1, 2, 3)
	f.addValues("e/b", 1)
	f.addValues("e/old", 1, 2)
	dir, store := f.write(t)
	require.NoError(t, store.PutFailures([]results.Failure{
		{Key: results.Key{RunID: "x", Condition: "e/b", Seed: 2}, Error: "diverged\nat length"},
		{Key: results.Key{RunID: "y", Condition: "e/a", Seed: 0}, Error: "since stored by another process"},
	}))
	study, err := Load(dir)
	require.NoError(t, err)
	notices := study.Notices()
	require.Len(t, notices, 4)
	assert.Contains(t, notices[0], "2 of 6 runs are not in the tables (1 missing, 1 failed): e/b lacks 2.")
	assert.Regexp(t, "e/b, seed 2 is: diverged$", notices[1])
	assert.Contains(t, notices[2], "One seed gives no interval, and no verdict: e/b.")
	assert.Contains(t, notices[3], "an earlier study (study.HASH.yaml), which are included: e/old.")
	assert.Contains(t, study.methods(), "We left out 1 run that failed.")
}

func TestAFolderWithoutRunsHasAReportAndEveryTable(t *testing.T) {
	f := newFolder(worth(1), "e/a", "e/b")
	f.Seeds = []int64{0}
	f.Claims = []records.Claim{claim("value", records.Higher, 0, "e/b", "e/a")}
	study := f.load(t)
	page, err := study.WriteReport()
	require.NoError(t, err)
	text, err := os.ReadFile(page)
	require.NoError(t, err)
	assert.Contains(t, string(text), "2 of 2 runs are not in the tables")
	for _, table := range Tables() {
		for format := range formats {
			assert.NotEmpty(t, export(t, study, ExportOptions{Table: table, Format: format}), "%s as %s", table, format)
		}
	}
}

func TestRowsThatCannotBeRightAreRefused(t *testing.T) {
	f := newFolder(worth(1), "e/a")
	f.addValues("e/a", 1, 2)
	f.add("e/a", 2, worth(1))
	dir, _ := f.write(t)
	_, err := Load(dir)
	require.ErrorContains(t, err, "`evals` lacks rows of seed 2")
}

func TestScoresAreNormalisedAndWhole(t *testing.T) {
	f := newFolder(worth(1), "e/a", "seed/a")
	f.addValues("e/a", 0.5, 1, 0.75)
	f.addValues("seed/a", 0.75, 0.25) // lacks the third seed
	study := f.load(t)
	assert.JSONEq(t, `{"a": [[0, 0.5], [1, -0.5]]}`, export(t, study, ExportOptions{Table: "scores", Format: "json"}))
	assert.Equal(t, "algorithm,seed,e,seed_\na,0,0,0.5\na,1,1,-0.5\n", export(t, study, ExportOptions{Table: "scores"}))
}

func TestFigureFilesStayInTheirFolder(t *testing.T) {
	f := newFolder(worth(1), "X/a", "x/a", "日本/a")
	f.Conditions[0].Env = "../x"
	other := records.Condition{Label: "other", Env: "___X", Settings: distinctSettings("other")}
	f.Conditions = append(f.Conditions, other)
	for _, c := range f.Conditions {
		f.addValues(c.Label, 1)
	}
	assert.Equal(t, []string{"___x", "x", "__", "___x_2"}, f.load(t).slugs())
}
