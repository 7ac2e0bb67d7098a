package experiments

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/train/philox"
	"github.com/rewardlab/rewardlab/internal/train/teacher"
	"github.com/rewardlab/rewardlab/results"
)

// Episodes are what a language model did in one environment, for a start to clone.
type Episodes struct {
	arm    string
	hash   string
	played []teacher.Played
	// distilled, if set, takes the place of played. It also holds how likely each move was.
	distilled []teacher.Demonstration
}

func (e *Episodes) demonstrations(env envs.Env, seed int64) []teacher.Demonstration {
	if e.distilled != nil {
		return e.distilled
	}
	return teacher.Episodes(env, seed, e.played)
}

// ReadEpisodes reads the episodes of one arm from a results folder of `eval` or `serve`. The
// arm may be empty if the folder has only one in the environment. It leaves out faulty moves.
func ReadEpisodes(env envs.Env, dir, arm string) (*Episodes, error) {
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
	episodes := &Episodes{arm: arm}
	for _, row := range byArm[arm] {
		played, ok := replay(env, row)
		if !ok {
			return nil, at("from").Errorf("the episodes in %s were played in another version of %s", dir, row.Env)
		}
		if len(played.Actions) > 0 {
			episodes.played = append(episodes.played, played)
		}
	}
	if len(episodes.played) == 0 {
		return nil, at("from").Errorf("%s made no legal move in %s, so there is nothing to clone", arm, dir)
	}
	episodes.sortAndHash()
	return episodes, nil
}

// readEpisodeRows returns a folder's episodes in one environment, by arm.
func readEpisodeRows(env, dir string) (map[string][]results.Episode, error) {
	manifest, err := results.ReadManifest(dir)
	if err != nil {
		return nil, err
	}
	if manifest.Unit != results.ByCase {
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
func replay(env envs.Env, row results.Episode) (played teacher.Played, ok bool) {
	spec := env.Spec()
	state, known := lo.Find(spec.States, func(s envs.State) bool { return s.Name == row.State })
	if !known || state.Group.String() != row.Group {
		return played, false
	}
	var source philox.Source
	played.Case = env.Draw(state.Group, source.Seek(philox.Address{Seed: row.Seed, Stream: philox.ModelCases}))
	step := envs.Transition{Case: played.Case, To: env.Start(played.Case)}
	var answers []bool
	for _, name := range row.Steps {
		// A question and a commit may share a name, but not a place in `asked`.
		asks := len(answers) < len(row.Asked) && row.Asked[len(answers)] == name
		fits := func(a int) bool { return spec.Actions[a].Name == name && spec.Questions().Has(a) == asks }
		if step.Done {
			return played, false
		}
		step.From = step.To
		step.Action, ok = lo.Find(slices.Collect(env.Legal(step.From).All()), fits)
		if !ok {
			return played, false
		}
		env.Step(&step)
		played.Actions = append(played.Actions, step.Action)
		if asks {
			answers = append(answers, spec.IsPresent(step.To, spec.Actions[step.Action].Finding))
		}
	}
	sameCase := spec.States[played.State].Name == row.State && spec.Families[played.Family].Name == row.Family
	return played, sameCase && slices.Equal(answers, row.Answers)
}

// sortAndHash makes the order, and so the start, independent of how the folder was written.
func (e *Episodes) sortAndHash() {
	texts := lo.Map(e.played, func(played teacher.Played, _ int) string { return fmt.Sprint(played) })
	byText := lo.KeyBy(e.played, func(played teacher.Played) string { return fmt.Sprint(played) })
	slices.Sort(texts)
	e.played = lo.Map(texts, func(text string, _ int) teacher.Played { return byText[text] })
	e.hash = fmt.Sprintf("episodes:%.8x", sha256.Sum256([]byte(strings.Join(texts, "\n"))))
}

// bindEpisodes reads the episodes that the start clones, and puts their hash in place of their path.
func (c *Condition) bindEpisodes() (err error) {
	start := &c.settings.Start
	if start.Teacher != "episodes" {
		start.Episodes = nil
		return nil
	}
	if start.Episodes == nil {
		start.Episodes, err = ReadEpisodes(c.env, start.From, start.Arm)
		if err != nil {
			return err
		}
	}
	start.From = start.Episodes.hash
	start.Arm = start.Episodes.arm
	return nil
}
