package sweep_test

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/base/refusal"
	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/sweep"
)

const short = header + `seeds: 5
policy: {hidden: [16]}
train: {updates: 6}
eval: {every: 4, cases: 8, samples: 2, episodes: 6}
arms:
  - {name: credit, reward: {information_gain: 0.2}}
  - {name: two_phase, train: {schedule: two_phase}}
  - {name: careful, start: {teacher: oracle, steps: 5}}
`

func run(t *testing.T, study *sweep.Study, options sweep.Options) sweep.Progress {
	t.Helper()
	progress, err := study.Run(t.Context(), options)
	require.NoError(t, err)
	return progress
}

func appendRows[T results.Row](t *testing.T, text []string, dir string) []string {
	t.Helper()
	for _, row := range stored[T](t, dir) {
		if run, ok := any(&row).(*results.Run); ok {
			run.Seconds = 0
		}
		text = append(text, fmt.Sprintf("%#v", row))
	}
	return text
}

// rows returns every row of every table, leaving out their order and `seconds`.
func rows(t *testing.T, dir string) []string {
	t.Helper()
	text := appendRows[results.Run](t, nil, dir)
	text = appendRows[results.Update](t, text, dir)
	text = appendRows[results.Term](t, text, dir)
	text = appendRows[results.Eval](t, text, dir)
	text = appendRows[results.Episode](t, text, dir)
	text = appendRows[results.Audit](t, text, dir)
	return slices.Sorted(slices.Values(appendRows[results.Baseline](t, text, dir)))
}

func TestRowsAreTheSameHoweverAStudyIsRun(t *testing.T) {
	study := load(t, short)
	whole := t.TempDir()
	assert.Equal(
		t,
		sweep.Progress{Total: 15, Trained: 15},
		run(t, study, sweep.Options{Dir: whole, Device: experiments.CPU(1)}),
	)
	want := rows(t, whole)

	for name, split := range map[string]func(t *testing.T, dir string){
		"4 workers": func(t *testing.T, dir string) {
			run(t, study, sweep.Options{Dir: dir, Device: experiments.CPU(4)})
		},
		"4 shards at once": func(t *testing.T, dir string) {
			var shards sync.WaitGroup
			for i := range 4 {
				shards.Go(func() {
					_, err := study.Run(t.Context(), sweep.Options{Dir: dir, Shard: sweep.Shard{Index: i, Count: 4}})
					assert.NoError(t, err)
				})
			}
			shards.Wait()
		},
		"more seeds later": func(t *testing.T, dir string) {
			run(t, load(t, short, "seeds=2"), sweep.Options{Dir: dir})
			assert.Equal(t, sweep.Progress{Total: 15, Stored: 6, Trained: 9}, run(t, study, sweep.Options{Dir: dir}))
		},
		"interrupted": func(t *testing.T, dir string) {
			ctx, cancel := context.WithCancel(t.Context())
			_, err := study.Run(ctx, sweep.Options{
				Dir:    dir,
				Device: experiments.CPU(1),
				Progress: func(p sweep.Progress) {
					if p.Trained == 4 {
						cancel()
					}
				},
			})
			require.ErrorIs(t, err, context.Canceled)
			assert.Equal(t, 4, run(t, study, sweep.Options{Dir: dir}).Stored)
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			split(t, dir)
			assert.Equal(t, want, rows(t, dir))
		})
	}
}

func TestTheResolvedStudyGivesTheSameRuns(t *testing.T) {
	for _, study := range []*sweep.Study{
		load(t, layered, "train.learning_rate=1e-7", "arms.IG.reward.x={term: outcome}"),
		load(t, header, "train.schedule=two_phase"),
	} {
		dir := t.TempDir()
		assert.Zero(t, run(t, study, sweep.Options{Dir: dir, Shard: sweep.Shard{Count: 1000}}).Total)
		again, err := sweep.Load(filepath.Join(dir, "study.yaml"), sweep.LoadOptions{})
		require.NoError(t, err)
		assert.Equal(t, ids(study), ids(again))
	}
}

func TestALabelKeepsOneMeaning(t *testing.T) {
	dir := t.TempDir()
	run(t, load(t, short, "seeds=1"), sweep.Options{Dir: dir})
	before := rows(t, dir)

	_, err := load(t, short, "train.updates=7", "eval.cases=9").Run(t.Context(), sweep.Options{Dir: dir})
	require.ErrorIs(t, err, refusal.Err)
	assert.ErrorContains(t, err, "eval.cases was 8 and is now 9; train.updates was 6 and is now 7")

	_, err = load(
		t,
		short,
		"env={name: titration, max_turns: 1, findings: [{name: f, prevalence: 1}], actions: [{name: a}], "+
			"states: [{name: s, group: low, utility: [1]}], families: [{name: f, prior: {s: 1}}]}",
	).Run(t.Context(), sweep.Options{Dir: dir})
	assert.ErrorContains(t, err, "the environment titration has changed")
	assert.Equal(t, before, rows(t, dir))
}

func TestOtherRunsGoOnAfterOneFails(t *testing.T) {
	dir := t.TempDir()
	progress := run(
		t,
		load(t, short, "seeds=1", "arms.credit.reward.ratio={term: expression, formula: 1 / asks}"),
		sweep.Options{Dir: dir},
	)
	require.Len(t, progress.Failures, 1)
	assert.Equal(t, "titration/credit, seed 0", progress.Failures[0].Run.String())
	assert.ErrorContains(t, progress.Failures[0].Err, `"ratio"`)
	assert.Len(t, appendRows[results.Run](t, nil, dir), 2)
	assert.NotRegexp(t, "NaN|Inf", rows(t, dir))
}

// renamed is an environment that no file defines.
type renamed struct {
	envs.Env
	spec envs.Spec
}

func (r renamed) Spec() *envs.Spec { return &r.spec }

func TestAStudyCanNameAnEnvironmentWrittenInGo(t *testing.T) {
	own := renamed{Env: envtest.Builtin(t, "titration")}
	own.spec = *own.Env.Spec()
	own.spec.Name = "own"
	study, err := sweep.Load("bench", sweep.LoadOptions{
		Set:  []string{"env=own", "seeds=1", "train.updates=2"},
		Envs: []envs.Env{own},
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"own/default"}, labels(study))
	assert.Equal(t, 1, run(t, study, sweep.Options{Dir: t.TempDir()}).Trained)
}
