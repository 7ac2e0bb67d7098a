package dialogue

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
)

func (g *Game) task() string {
	return cmp.Or(g.spec.Instructions, "Choose the best action for the case.")
}

func (g *Game) instruct() string {
	lines := []string{g.task(), "The cases are synthetic.", ""}
	if g.table != nil {
		lines = []string{g.task(), ""}
	}
	if g.workflow != nil {
		return strings.Join(slices.Concat(lines, g.workflowFacts(), g.workflowRules()), "\n")
	}
	var questions, commits []string
	for _, action := range g.spec.Actions {
		notes := slices.DeleteFunc([]string{action.Text}, func(text string) bool { return text == "" })
		list := &commits
		if action.Role == envs.Question {
			list = &questions
			notes = append(notes, price(action.Cost))
		}
		*list = append(*list, strings.TrimSuffix(action.Name+" ("+strings.Join(notes, "; ")+")", " ()"))
	}
	if len(questions) > 0 {
		lines = append(lines, "You may ask for each of these once: "+strings.Join(questions, ", ")+".")
	}
	lines = append(lines,
		"Your decision must be one of these: "+strings.Join(commits, ", ")+".",
		fmt.Sprintf("You have %d turns, and must decide by the last.", g.spec.MaxTurns), "")
	return strings.Join(append(lines, g.replyRule()), "\n")
}

func price(cost float64) string {
	if cost == 0 {
		return "free"
	}
	return fmt.Sprint("costs ", cost)
}

const oneAction = "Reply with exactly one action each turn. You may think first, inside <thinking></thinking>.\n"

const oneTool = "Call exactly one tool each turn. "

var replyRules = map[string]string{
	"action": oneAction + "To ask: <action>ask: NAME</action>\nTo decide: <action>commit: NAME</action>",
	"triage": oneAction +
		"For a free symptom: <action>ask_symptom: NAME</action>\nFor a test: <action>order_test: NAME</action>\n" +
		"To decide: <action>give_diagnosis: NAME</action>",
	"sentences": "Each turn, either name one examination:\n" +
		"The following investigation(s) should be performed: NAME\nor give your decision:\nDiagnosis: NAME",
}

func (g *Game) workflowFacts() []string {
	d := g.workflow.Definition()
	priced := func(all []envs.PricedDefinition) string {
		var names []string
		for _, one := range all {
			names = append(names, fmt.Sprintf("%s (%s)", one.Name, price(float64(one.Cost))))
		}
		return strings.Join(names, ", ")
	}
	var points []string
	for _, point := range d.Points {
		points = append(points, strings.TrimSuffix(point.Name+" ("+strings.Join(point.Keywords, ", ")+")", " ()"))
	}
	return []string{
		"Teams: " + priced(d.Teams) + ".",
		"Priorities: " + priced(d.Priorities) + ".",
		fmt.Sprintf(
			"A reply must make %d of these points, by name or by a word in brackets; only the first %[1]d count: %s.",
			d.ReplyPoints,
			strings.Join(points, ", "),
		),
	}
}

func (g *Game) workflowRules() []string {
	turns := fmt.Sprintf("You have %d turns in all.", g.spec.MaxTurns)
	if g.byTools {
		order := "Each ticket takes these four, in order: classify, set_priority, draft_reply, submit_ticket."
		return []string{turns, "", oneTool + order}
	}
	return []string{
		turns,
		"",
		oneAction + "Each ticket takes these four, in order:",
		"<action>classify: TEAM</action>",
		"<action>set_priority: PRIORITY</action>",
		"<action>draft_reply: TEXT</action>",
		"<action>submit_ticket</action>",
	}
}

// Write returns a move as the instructions ask for it.
func (g *Game) Write(move Move) string {
	sentences := g.spec.ReplyFormat == "sentences"
	switch {
	case sentences && move.Verb == ask:
		return "The following investigation(s) should be performed: " + move.Query
	case sentences && move.Verb == commit:
		return "Diagnosis: " + move.Query
	}
	return "<action>" + move.String() + "</action>"
}

// Narrate returns each turn's prompt and then its reply, for an agent that makes an
// episode's moves and writes nothing else.
func (g *Game) Narrate(played envs.Episode) []string {
	var steps []*envs.Transition
	for step := range played.Steps(g.env) {
		steps = append(steps, new(*step))
	}
	return g.Retell(steps)
}

// Retell is [Game.Narrate] for steps that have been taken. It needs no case, nor where the last step led.
func (g *Game) Retell(steps []*envs.Transition) []string {
	dialogue := make([]string, 0, 2*len(steps))
	for turn, step := range steps {
		var prompt string
		if turn == 0 {
			prompt = g.opening(step.From)
		} else {
			prompt = g.response(steps[turn-1])
		}
		dialogue = append(dialogue, g.promptOn(turn, prompt), g.Write(g.moves[step.Action]))
	}
	return dialogue
}

// promptOn adds a warning to the prompt of the last turn. Turns count from 0.
func (g *Game) promptOn(turn int, text string) string {
	if turn == g.spec.MaxTurns-1 && g.workflow == nil {
		return text + lastTurn
	}
	return text
}

func (g *Game) familyText(family int) string {
	return cmp.Or(g.spec.Families[family].Text, g.spec.Families[family].Name)
}

// opening, like every prompt, is made from the information state alone.
func (g *Game) opening(s envs.InfoState) string {
	if g.workflow != nil {
		return fmt.Sprintf("A new queue, tier %s.\n%s", g.familyText(int(s.Family)), g.ticket(s))
	}
	lines := []string{strings.TrimSpace("A new case: " + g.familyText(int(s.Family)) + ". " + g.spec.Situation(s))}
	if g.table != nil && !g.table.HasFamilies() {
		lines[0] = "A new case."
	}
	for finding := range g.spec.Known.All() {
		lines = append(lines, g.spec.Findings[finding]+": "+g.tell(s, finding)+".")
	}
	return strings.Join(lines, "\n")
}

// tell words the answer that a state has seen to a finding.
func (g *Game) tell(s envs.InfoState, finding int) string {
	if g.spec.Named().Has(finding) {
		return g.spec.Answer(s, finding)
	}
	return lo.Ternary(s.Present.Has(finding), "present", "absent")
}

func (g *Game) ticket(s envs.InfoState) string {
	desk := g.workflow.Desk(s)
	return fmt.Sprintf("%s\nSpent %d of the budget of %d. Next: classify.", g.ticketText(desk), desk.Spent, desk.Budget)
}

func (g *Game) ticketText(desk envs.Desk) string {
	var said []string
	for _, cue := range g.workflow.Definition().Cues {
		if slices.Contains(desk.Cues, cue.Name) {
			said = append(said, cmp.Or(cue.Text, cue.Name+"."))
		}
	}
	text := cmp.Or(strings.Join(said, " "), "It gives no details.")
	return fmt.Sprintf("Ticket %d of %d: %s", desk.Place+1, desk.Places, text)
}

// response tells what a step that does not end the episode has shown.
func (g *Game) response(t *envs.Transition) string {
	action := g.spec.Actions[t.Action]
	switch {
	case action.Role == envs.Question:
		return action.Name + ": " + g.tell(t.To, action.Finding) + "."
	case g.workflow == nil:
		return strings.TrimSpace("Done. " + g.spec.Situation(t.To))
	case g.workflow.Desk(t.To).Stage == envs.Classify:
		return "Submitted.\n" + g.ticket(t.To)
	}
	return fmt.Sprintf("Done. Next: %s.", g.workflow.Desk(t.To).Stage)
}

var complaints = map[envs.Fault]string{
	envs.Malformed: "That reply has no action in the required format.",
	envs.Unknown:   "That is not one of the listed choices.",
	envs.Repeated:  "You have asked for that already.",
	envs.Illegal:   "That action is not open now.",
}

// complain repeats how to reply, which is what a weak model has forgotten.
func (g *Game) complain(fault envs.Fault, s envs.InfoState) string {
	switch {
	case g.workflow != nil:
		return fmt.Sprintf("%s Next: %s, as the instructions show.", complaints[fault], g.workflow.Desk(s).Stage)
	case fault == envs.Malformed:
		return complaints[fault] + "\n" + g.replyRule()
	}
	return complaints[fault]
}

func (g *Game) replyRule() string {
	if g.byTools {
		return oneTool + "The tool ask takes a question's name, and commit a decision's."
	}
	return replyRules[cmp.Or(g.spec.ReplyFormat, envs.ReplyFormats[0])]
}

const (
	lastTurn = "\nThis is your last turn, so decide now."
	ended    = "The episode is over."
)
