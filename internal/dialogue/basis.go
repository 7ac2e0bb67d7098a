package dialogue

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/storing"
	"github.com/rewardlab/rewardlab/results"
)

// Check refuses a game whose episodes could not be paid, or stored, as they should.
func (g *Game) Check() error {
	taken := []string{"reward", "turns", "unfinished", "legal", "cut_off"}
	for _, metric := range g.spec.Metrics {
		if slices.Contains(taken, metric.Name) || slices.Contains(envs.Faults, envs.Fault(metric.Name)) {
			return fmt.Errorf("%s has a metric named %q, as has every model that writes its moves; rename it",
				g.spec.Name, metric.Name)
		}
	}
	return g.Reward.CheckAlone()
}

// basis also finds out whether a reward function fails, before any model is called.
func (g *Game) basis(label string, o LogOptions) (records.Basis, error) {
	stored, _ := records.ReadManifest(o.Dir) // A folder that has none is new, or is refused later.
	basis, err := storing.FunctionBasis(g.Reward, stored.Conditions)
	if err != nil {
		return basis, err
	}
	for _, term := range g.Reward {
		if term.Function != nil {
			continue
		}
		for suffix, sum := range term.Fingerprints(g.Task) {
			basis.Fingerprints[term.Label+suffix] = sum
		}
	}
	basis.SameModel = o.SameModel
	basis.Sources[records.PromptSource] = g.TextVersion(g.instructions)
	for role, server := range o.Servers {
		basis.Sources[records.ServerSourcePrefix+"its "+role] = server
	}
	if lo.SomeBy(stored.Conditions, func(c records.Condition) bool { return c.Label == label && len(c.Sources) == 0 }) {
		basis.Corrections = append(basis.Corrections, g.misreadings(o.Dir, label)...)
	}
	return basis, nil
}

// misreadings names the first of a condition's stored turns whose move was taken from its thinking.
func (g *Game) misreadings(dir, label string) []string {
	for turn, err := range results.Read[results.Turn](dir) {
		if err != nil {
			return nil // Opening the folder reports it.
		}
		if turn.Condition == label && WithoutThinking(turn.Reply) != turn.Reply && !g.readsAsStored(turn) {
			return []string{fmt.Sprintf("it mistook where the model's thinking ends, as in run %s", turn.RunID)}
		}
	}
	return nil
}

func (g *Game) readsAsStored(turn results.Turn) bool {
	move := Read(turn.Reply)
	if kind(move.Verb) == GiveUp {
		return turn.Action == GiveUp
	}
	action, fault := g.find(move)
	switch {
	case turn.Fault != "":
		return fault != "" || turn.Fault != string(envs.Malformed)
	case g.workflow != nil: // Its actions depend on the ticket too.
		return fault != envs.Malformed
	default:
		return fault == "" && g.spec.Actions[action].Name == turn.Action
	}
}
