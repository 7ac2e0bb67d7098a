package cli

import (
	"fmt"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/records/wording"
	"github.com/rewardlab/rewardlab/oracles"
)

// branchJSON is a branch of a decision tree, with names in place of numbers.
type branchJSON struct {
	Family         string            `json:"family"`
	Evidence       map[string]bool   `json:"evidence"`
	EvidenceValues map[string]string `json:"evidence_values,omitzero"`
	Situation      string            `json:"situation,omitempty"`
	Reach          float64           `json:"reach"` // within the family
	Action         string            `json:"action"`
	Asks           bool              `json:"asks"`
	OracleAction   string            `json:"oracle_action"`
	Cost           float64           `json:"cost"` // over all cases
	Children       []branchJSON      `json:"children"`
}

// defaultMinReach is the share of its family that a branch must reach, or have what follows it folded.
const defaultMinReach = 0.02

// treeView shows the decision trees of one policy.
type treeView struct {
	oracle *oracles.Oracle
	spec   *envs.Spec
	roots  []*oracles.Branch
}

func newTreeView(oracle *oracles.Oracle, policy envs.Policy) (treeView, error) {
	roots, err := oracle.Tree(policy)
	return treeView{oracle: oracle, spec: oracle.Env().Spec(), roots: roots}, err
}

// reach is the share of its family's cases that come to a branch.
func (v treeView) reach(b *oracles.Branch) float64 {
	return min(b.P/v.oracle.FamilyShare(int(b.State.Family)), 1)
}

func (v treeView) data(branches []*oracles.Branch) []branchJSON {
	named := make([]branchJSON, len(branches))
	for i, b := range branches {
		action := v.spec.Actions[b.Action]
		named[i] = branchJSON{
			Family:         v.spec.Families[b.State.Family].Name,
			Evidence:       v.spec.Evidence(b.State),
			EvidenceValues: v.spec.EvidenceValues(b.State),
			Situation:      v.spec.Situation(b.State),
			Reach:          v.reach(b),
			Action:         action.Name,
			Asks:           action.Role == envs.Question,
			OracleAction:   v.spec.Actions[b.OracleAction].Name,
			Cost:           b.Loss,
			Children:       v.data(b.Children),
		}
	}
	return named
}

// losses counts some branches and all under them, and sums what their departures cost.
func losses(branches []*oracles.Branch) (count int, total float64) {
	for _, top := range branches {
		for b := range top.All() {
			count++
			total += b.Loss
		}
	}
	return count, total
}

// text draws the trees. It folds what lies under a branch that less than minReach of its
// family reaches.
func (v treeView) text(minReach float64) string {
	if v.spec.Describe != nil {
		return v.situations(minReach)
	}
	var out strings.Builder
	for _, root := range v.roots {
		known := wording.Evidence(v.spec.Evidence(root.State), v.spec.EvidenceValues(root.State))
		start := lo.Compact([]string{v.spec.Families[root.State.Family].Name, known})
		fmt.Fprintf(&out, "\n%s, %s of cases\n", strings.Join(start, ", "), percent(root.P))
		v.write(&out, root, "", "", minReach)
	}
	return out.String()
}

func (v treeView) write(out *strings.Builder, b *oracles.Branch, head, indent string, minReach float64) {
	out.WriteString(head + v.choice(b) + "\n")
	if len(b.Children) > 0 && v.reach(b) < minReach {
		count, total := losses(b.Children)
		fmt.Fprintf(out, "%s└─ ... %s, costing %s\n", indent, plural(count, "more step"), amount(total))
		return
	}
	for i, child := range b.Children {
		fork := "├─ "
		rail := "│  "
		answer := v.answer(b, child)
		if i == len(b.Children)-1 {
			fork = "└─ "
			rail = "   "
		}

		childHead := fmt.Sprintf("%s%s%s (%.3g%%): ", indent, fork, answer, 100*v.reach(child))
		v.write(out, child, childHead, indent+rail, minReach)
	}
}

// answer names what leads from a branch to one of its children.
func (v treeView) answer(b, child *oracles.Branch) string {
	action := v.spec.Actions[b.Action]
	if action.Role == envs.Question && v.spec.Named().Has(action.Finding) {
		return v.spec.Answer(child.State, action.Finding)
	}
	return lo.Ternary(child.State.Present != b.State.Present, "yes", "no")
}

// choice names the policy's action at a branch, and says how it departs from the oracle's.
func (v treeView) choice(b *oracles.Branch) string {
	switch {
	case b.Loss > 0:
		return fmt.Sprintf("%s   <- costs %s; the oracle would %s",
			v.name(b.Action), amount(b.Loss), v.verb(b.OracleAction))
	case b.Loss < 0:
		return fmt.Sprintf("%s   <- gains %s; the oracle has too few rows to ask", v.name(b.Action), amount(-b.Loss))
	case b.Action != b.OracleAction:
		return v.name(b.Action) + "   (as good as the oracle's " + v.name(b.OracleAction) + ")"
	}
	return v.name(b.Action)
}

func (v treeView) name(action int) string {
	if v.spec.Actions[action].Role == envs.Question {
		return v.spec.Actions[action].Name + "?"
	}
	return v.spec.Actions[action].Name
}

func (v treeView) verb(action int) string {
	if v.spec.Actions[action].Role == envs.Question {
		return "ask " + v.spec.Actions[action].Name
	}
	return "choose " + v.spec.Actions[action].Name
}
