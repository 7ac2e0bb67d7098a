package teacher

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/base/philox"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/storing"
	"github.com/rewardlab/rewardlab/results"
)

// Recording is what a language model did in one environment, for a start to clone.
type Recording struct {
	Arm  string
	Hash string // of its episodes

	played []envs.Episode
	// distilled, if set, takes the place of played. It also holds how likely each move was.
	distilled []Demonstration
	// Sight is that of the distilled states. In an environment in Python no other knows them.
	Sight envs.Sight
}

// Record returns the recording of some episodes, which need not be finished. It does not depend on their order.
func Record(arm string, played []envs.Episode) *Recording {
	// The hash goes into a run's id, so each field is spelt out, in the form that stored ids have.
	spell := func(e envs.Episode) string {
		c := e.Final.Case
		return fmt.Sprintf("{{%d %d %d %d} %d}", c.Family, c.State, c.Findings, c.Detail, e.Actions)
	}
	texts := lo.Map(played, func(e envs.Episode, _ int) string { return spell(e) })
	slices.Sort(texts)
	byText := lo.KeyBy(played, spell)
	return &Recording{
		Arm:    arm,
		Hash:   fmt.Sprintf("episodes:%.8x", sha256.Sum256([]byte(strings.Join(texts, "\n")))),
		played: lo.Map(texts, func(text string, _ int) envs.Episode { return byText[text] }),
	}
}

// Distilled returns a recording of what [Distil] gave, under a name that no other has.
func Distilled(name string, sight envs.Sight, shown []Demonstration) *Recording {
	return &Recording{Hash: name, distilled: shown, Sight: sight}
}

// Demonstrations returns what it shows a pupil.
func (r *Recording) Demonstrations(env envs.Env, seed int64) []Demonstration {
	if r.distilled != nil {
		return r.distilled
	}
	return Episodes(env, seed, r.played)
}

// ReadRecording reads the episodes of one arm from a results folder of `eval` or `serve`. The
// arm may be empty if the folder has only one in the environment. It leaves out faulty moves.
func ReadRecording(env envs.Env, dir, arm string) (*Recording, error) {
	at := document.At("start").At
	byArm, err := readEpisodeRows(env.Spec().Name, dir)
	if err != nil {
		return nil, at("from").Wrap(err)
	}
	arms := slices.Sorted(maps.Keys(byArm))
	switch {
	case arm == "" && len(arms) > 1:
		return nil, at("from").Errorf("%s has the episodes of %s; choose one with start.arm",
			dir, strings.Join(arms, ", "))
	case arm == "":
		arm = arms[0]
	case byArm[arm] == nil:
		return nil, at("arm").Errorf("%s", document.Unknown("arm", arm, arms))
	}
	var episodes []envs.Episode
	for _, row := range byArm[arm] {
		played, ok := replay(env, row)
		if !ok {
			return nil, at("from").Errorf("the episodes in %s were played in another version of %s", dir, row.Env)
		}
		if len(played.Actions) > 0 {
			episodes = append(episodes, played)
		}
	}
	if len(episodes) == 0 {
		return nil, at("from").Errorf("%s made no legal move in %s, so there is nothing to clone", arm, dir)
	}
	return Record(arm, episodes), nil
}

// readEpisodeRows returns a folder's episodes in one environment, by arm.
func readEpisodeRows(env, dir string) (map[string][]results.Episode, error) {
	manifest, err := records.ReadManifest(dir)
	if err != nil {
		return nil, err
	}
	if manifest.Unit != records.ByCase {
		return nil, fmt.Errorf("%s holds trained runs, and not a language model's episodes from `eval` or `serve`", dir)
	}
	if manifest.OnHeldOutRows(env) {
		return nil, fmt.Errorf("the episodes in %s are on held-out rows, which nothing may learn from; "+
			"play others with `--rows training`", dir)
	}
	byArm := map[string][]results.Episode{}
	for row, err := range results.Read[results.Episode](dir) {
		if err != nil {
			return nil, err
		}
		if row.Env == env {
			byArm[row.Arm] = append(byArm[row.Arm], row)
		}
	}
	if len(byArm) == 0 {
		return nil, fmt.Errorf("%s has no episode in the environment %s", dir, env)
	}
	return byArm, nil
}

// replay draws a stored episode's case again, and takes its steps. It reports whether all then
// comes out as it was stored.
func replay(env envs.Env, row results.Episode) (played envs.Episode, ok bool) {
	spec := env.Spec()
	state, known := lo.Find(spec.States, func(s envs.State) bool { return s.Name == row.State })
	if !known || state.Group.String() != row.Group {
		return played, false
	}
	var source philox.Source
	c := env.Draw(state.Group, source.Seek(philox.Address{Seed: row.Seed, Stream: philox.ModelCases}))
	left := row.Steps
	var asked []int // findings
	played = envs.Play(env, c, func(s envs.InfoState) int {
		if len(left) == 0 {
			return envs.BreakOff
		}
		action, found := storing.StoredAction(spec, row, left[0], len(asked), env.Legal(s))
		left = left[1:]
		if found && spec.Questions().Has(action) {
			asked = append(asked, spec.Actions[action].Finding)
		}
		return action
	})
	answers := lo.Map(asked, func(finding, _ int) bool { return spec.IsPresent(played.Final.To, finding) })
	sameCase := spec.States[c.State].Name == row.State && spec.Families[c.Family].Name == row.Family
	return played, sameCase && len(played.Actions) == len(row.Steps) && slices.Equal(answers, row.Answers)
}
