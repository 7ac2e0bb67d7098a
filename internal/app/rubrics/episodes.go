package rubrics

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/app/models"
	"github.com/rewardlab/rewardlab/internal/dialogue"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/rewards"
)

// promptIDs are ENV/FAMILY/STATE, then ENV/FAMILY and ENV: a rubric may be for any of those.
func promptIDs(spec *envs.Spec, c envs.Case) []string {
	family := spec.Name + "/" + spec.Families[c.Family].Name
	return []string{family + "/" + spec.States[c.State].Name, family, spec.Name}
}

// kinds returns a case of each family and hidden state that can occur.
func kinds(game *dialogue.Game) (all []envs.Case) {
	for _, root := range game.Task.Roots() {
		if !slices.ContainsFunc(all, func(c envs.Case) bool {
			return c.Family == root.Family && c.State == root.State
		}) {
			all = append(all, root.Case)
		}
	}
	return all
}

func exampleOf(e *dialogue.Conversation) Example {
	id := promptIDs(e.Spec(), e.Case)[0]
	opening := e.StartCase(e.Seed, e.Case).Prompt
	return Example{
		PromptID: id,
		place:    id,
		Prompt: []models.Message{
			{Role: models.System, Content: e.Instructions()},
			{Role: models.User, Content: opening},
		},
	}
}

func responseOf(id string, e *dialogue.Conversation) Response {
	r := Response{ID: id, promptIDs: promptIDs(e.Spec(), e.Case), episode: e}
	for _, turn := range e.Turns {
		r.Messages = append(
			r.Messages,
			models.Message{Role: models.User, Content: turn.Prompt},
			models.Message{Role: models.Assistant, Content: turn.Reply},
		)
	}
	return r
}

// FromTerm turns a rubric term into an example for each family and hidden state.
func FromTerm(game *dialogue.Game, rubric *rewards.Rubric) (all []Example, err error) {
	for _, c := range kinds(game) {
		example := exampleOf(game.StartCase(0, c))
		for i := range rubric.Applies(c.Family, c.State).All() {
			own := rubric.Criteria()[i]
			if own.Criterion == "" {
				return nil, fmt.Errorf("criteria[%d] has only a formula, and a judge needs a criterion in words", i)
			}
			example.Rubrics = append(example.Rubrics, Criterion{
				Criterion: own.Criterion,
				Points:    own.Points,
				Formula:   own.Formula,
			})
		}
		if len(example.Rubrics) > 0 {
			all = append(all, example)
		}
	}
	return all, nil
}

const (
	strayRate = 0.35    // of a scripted player's turns, so that most criteria are sometimes met
	maxDraws  = 200_000 // in the search for a case of each kind
)

// Scripted returns so many episodes of each family and hidden state, by a player who
// follows the oracle but often moves at random. They are the same every time.
func Scripted(ctx context.Context, game *dialogue.Game, samples int) (all []Response, err error) {
	played := map[[2]int]int{}
	groups := game.Task.Groups()
	wanted := samples * len(kinds(game))
	for seed := int64(0); seed < maxDraws && len(all) < wanted; seed++ {
		c := game.Draw(seed, groups[int(seed)%len(groups)])
		played[[2]int{c.Family, c.State}]++
		if played[[2]int{c.Family, c.State}] > samples {
			continue
		}
		e := game.StartCase(seed, c)
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		for !e.Done {
			action := e.OracleAction()
			legal := slices.Collect(e.Legal().All())
			if random.Float64() < strayRate {
				action = legal[random.IntN(len(legal))]
			}
			if err := e.Play(ctx, game.Write(game.Move(action)), game.Move(action)); err != nil {
				return nil, err
			}
		}
		all = append(all, responseOf(fmt.Sprint(seed), e))
	}
	return all, nil
}

// Stored returns the transcripts that `eval` or `serve` has stored of a game's environment.
// Each is played again on its case, which is what formulas read.
func Stored(ctx context.Context, dir string, game *dialogue.Game) (all []Response, err error) {
	turns := map[string][]results.Turn{}
	for row, err := range results.Read[results.Turn](dir) {
		if err != nil {
			return nil, err
		}
		turns[row.RunID] = append(turns[row.RunID], row)
	}
	for row, err := range results.Read[results.Episode](dir) {
		if err != nil {
			return nil, err
		}
		if row.Env != game.Spec().Name || turns[row.RunID] == nil {
			continue
		}
		slices.SortFunc(turns[row.RunID], func(a, b results.Turn) int { return cmp.Compare(a.Turn, b.Turn) })
		e, err := game.Replay(ctx, row, turns[row.RunID])
		if err != nil {
			return nil, fmt.Errorf("%s, run %s: %w", dir, row.RunID, err)
		}
		all = append(all, responseOf(row.RunID, e))
	}
	slices.SortFunc(all, func(a, b Response) int { return cmp.Compare(a.ID, b.ID) })
	return all, nil
}

// truth says by its formula whether an episode meets a criterion. It is nil without a
// formula or a finished episode.
func truth(c Criterion, e *dialogue.Conversation, compiled map[[2]string]rewards.Reward) (*bool, error) {
	if c.Formula == "" || e == nil || !e.Finished() {
		return nil, nil
	}
	key := [2]string{e.Spec().Name, c.Formula}
	if compiled[key] == nil {
		reward, err := rewards.Settings{
			"expression": {Weight: rewards.Flat(1), Options: map[string]any{"formula": c.Formula}},
		}.Build(e.Task)
		if err != nil {
			return nil, err
		}
		compiled[key] = reward
	}
	result := compiled[key].Sum(e.Final)
	if math.IsNaN(result) {
		return nil, fmt.Errorf("the formula %s gives no number", c.Formula)
	}
	return new(result != 0), nil
}
