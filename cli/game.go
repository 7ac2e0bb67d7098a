package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rewardlab/rewardlab/internal/app/evaluation"
	"github.com/rewardlab/rewardlab/internal/app/models"
	"github.com/rewardlab/rewardlab/internal/dialogue"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/rewards"
	"github.com/rewardlab/rewardlab/sweep"
)

// gameFlags are those that serve and eval share.
type gameFlags struct {
	program        Options
	set            []string
	arm, name, out string
	rows           string
	voice          endpointFlags
	voiceTokens    int
	calls          callFlags
}

// The values of --rows.
const (
	heldOutRows  = "held-out"
	trainingRows = "training"
)

func (f *gameFlags) add(cmd *cobra.Command, defaultName, defaultRows string) {
	cmd.Flags().StringVar(&f.rows, "rows", defaultRows, "of a table of cases, the `rows` to play: held-out or training")
	cmd.Flags().StringArrayVar(&f.set, "set", nil, "change the reward, as `reward.TERM=WEIGHT`; may be repeated")
	cmd.Flags().StringVar(&f.arm, "arm", "", "of a study, the `arm` or condition whose environment and reward to take")
	cmd.Flags().StringVar(&f.name, "name", "", "`name` of the episodes in the tables (default "+defaultName+")")
	cmd.Flags().StringVar(&f.out, "out", "", "results `folder` (default runs/"+cmd.Name()+"-ENV)")
	f.voice.add(cmd, "voice-", "puts the answers to questions into prose (optional)")
	cmd.Flags().IntVar(&f.voiceTokens, "voice-max-tokens", defaultVoiceTokens, "in one of the voice's replies")
	f.calls.add(cmd)
}

const defaultVoiceTokens = 80

// loadedGame is a game, with what its log needs.
type loadedGame struct {
	*dialogue.Game
	options dialogue.LogOptions
}

// load builds the game that a study or an environment stands for. The tables will name
// the command as the episodes' device.
func (f *gameFlags) load(name, command string) (loadedGame, error) {
	if err := refuseTrainingKeys(f.set, command); err != nil {
		return loadedGame{}, err
	}
	if f.rows != heldOutRows && f.rows != trainingRows {
		return loadedGame{}, fmt.Errorf("--rows takes %s or %s, not %q", heldOutRows, trainingRows, f.rows)
	}
	study, err := f.program.loadStudyOrEnv(name, f.set)
	if err != nil {
		return loadedGame{}, err
	}
	condition, err := study.Choose(f.arm)
	if err != nil {
		return loadedGame{}, fmt.Errorf("--arm %w", err)
	}
	if err := condition.Task().RefuseLive(command); err != nil {
		return loadedGame{}, err
	}
	for _, term := range condition.Reward() {
		if !term.Schedule.IsFlat() {
			warn(fmt.Sprintf("%s follows no schedule, and pays %s at its last weight, %g",
				command, term.Label, term.Weight))
		}
	}
	if len(condition.Settings().Metrics) > 0 {
		warn(command + " leaves out the study's `metrics`, which only `run` measures")
	}
	task := condition.Task()
	if f.rows == heldOutRows {
		task = task.HeldOut()
	}
	game := dialogue.NewGame(task, condition.Reward(), condition.Settings().Eval.Tolerance)
	if f.out == "" {
		f.out = (&sweep.Study{Name: command + "-" + game.Spec().Name}).DefaultDir()
	}
	if err := f.calls.open(f.out, requestsFile); err != nil {
		return loadedGame{}, err
	}
	loaded := loadedGame{Game: game, options: dialogue.LogOptions{
		Dir:    f.out,
		Arm:    f.name,
		Device: command,
		Settings: map[string]any{
			"reward": condition.Settings().Reward,
			"eval":   map[string]any{"tolerance": game.Tolerance},
		},
		Servers:   map[string]string{},
		SameModel: f.calls.sameModel,
		Flags:     study.Flags,
		Study:     study.YAML(),
	}}
	if f.voice.given() {
		err = f.addVoice(loaded)
	}
	return loaded, err
}

func refuseTrainingKeys(set []string, command string) error {
	for _, setting := range set {
		key, _, _ := strings.Cut(setting, "=")
		section, _, _ := strings.Cut(key, ".")
		if slices.Contains([]string{"train", "start", "policy", "seeds"}, section) {
			return fmt.Errorf("--set %s: that is for training a policy, and %s trains nothing", key, command)
		}
	}
	return nil
}

func (f *gameFlags) addVoice(game loadedGame) error {
	voice, err := f.voice.client(&f.calls)
	if err != nil {
		return err
	}
	if game.Spec().Questions() == 0 {
		return fmt.Errorf("--voice-model voices the answers to questions, and %s has none", game.Spec().Name)
	}
	game.Voice = evaluation.Voice(voice, f.voiceTokens)
	settings := map[string]any{}
	if f.voiceTokens != defaultVoiceTokens {
		settings["max_tokens"] = f.voiceTokens
	}
	game.addModel("voice", voice, settings)
	return atLeast("voice-max-tokens", f.voiceTokens, 1)
}

// addModel records a model's part in the episodes: its settings, what it is asked with where that
// is not the default, and its server.
func (g loadedGame) addModel(role string, model *models.Client, settings map[string]any) {
	settings["name"] = model.Model
	if len(model.Fields) > 0 {
		settings["request"] = model.Fields
	}
	g.options.Settings[role] = settings
	g.options.Servers[role] = model.Server()
}

func (g loadedGame) openLog(ctx context.Context) (context.Context, *dialogue.Log, error) {
	if err := g.Check(); errors.Is(err, rewards.ErrFunction) {
		return nil, nil, failed(err)
	} else if err != nil {
		return nil, nil, err
	}
	ctx, log, err := g.OpenLog(ctx, g.options)
	if errors.Is(err, records.ErrConflict) {
		err = fmt.Errorf("%w. Choose another --name, or another folder with --out", err)
		err = withWayOn(err)
	}
	return ctx, log, folderError(err)
}
