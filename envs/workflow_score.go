package envs

import "slices"

// Move is what a step of a [Workflow] did, set against the truth of its ticket.
type Move struct {
	Stage Stage
	// A loop repeats the step before it. A reroute classifies the ticket anew.
	Loop, Reroute bool

	// Each of these is set once its stage has been reached.
	RightTeam bool
	Distance  int     // between the priority that was set and the right one
	Quality   float64 // the share of the required points that the reply makes

	// These are set by submitting.
	Score      float64
	OverBudget bool
}

// Move judges a legal t.Action at t.From on t.Case.
func (w *Workflow) Move(t *Transition) Move {
	p := progress(t.From.Memory)
	truth := w.ticket(&t.Case, p.get(place)).ticketKind
	stage, choice := w.parse(t.Action)
	if stage == Submit {
		score, overBudget := w.score(t.Case.Family, p, truth)
		return Move{
			Stage:      Submit,
			RightTeam:  truth.hasTeam(p),
			Distance:   truth.distance(p),
			Quality:    truth.quality(p),
			Score:      score,
			OverBudget: overBudget,
		}
	}
	again := stage < p.stage()
	loop := again && choice == p.choice(stage)
	p = p.choose(stage, choice)
	distance, quality := 0, 0.0
	if stage >= SetPriority {
		distance = truth.distance(p)
	}
	if stage >= DraftReply {
		quality = truth.quality(p)
	}
	return Move{
		Stage:     stage,
		Loop:      loop,
		Reroute:   again && !loop,
		RightTeam: truth.hasTeam(p),
		Distance:  distance,
		Quality:   quality,
	}
}

// ticketKind is the truth of a kind of ticket, and what each choice for it is worth.
type ticketKind struct {
	team, priority int
	isUrgent       bool
	qualities      []float64 // by reply
	// The parts of a score are looked up, since solving and training submit millions of tickets.
	teamScores, priorityScores, replyScores []float64
}

func (w *Workflow) newTicketKind(d TicketDefinition) ticketKind {
	score := &w.definition.Score
	kind := ticketKind{
		team:       slices.Index(w.known.teams, d.Team),
		priority:   slices.Index(w.known.priorities, d.Priority),
		teamScores: make([]float64, len(w.known.teams)),
	}
	kind.isUrgent = kind.priority == len(w.known.priorities)-1
	kind.teamScores[kind.team] = score.Team
	for priority := range w.known.priorities {
		closeness := score.ByDistance[min(kind.distanceTo(priority), len(score.ByDistance)-1)]
		kind.priorityScores = append(kind.priorityScores, score.Priority*closeness)
	}
	required := setOf(d.Points, w.known.points)
	for _, reply := range w.replies {
		quality := float64((reply & required).Len()) / float64(required.Len())
		kind.qualities = append(kind.qualities, quality)
		kind.replyScores = append(kind.replyScores, score.Reply*quality)
	}
	return kind
}

func (k *ticketKind) distanceTo(priority int) int {
	return max(priority-k.priority, k.priority-priority)
}

func (k *ticketKind) hasTeam(p progress) bool { return p.choice(Classify) == k.team }

func (k *ticketKind) distance(p progress) int { return k.distanceTo(p.choice(SetPriority)) }

func (k *ticketKind) quality(p progress) float64 { return k.qualities[p.choice(DraftReply)] }

func (w *Workflow) lateShares(d TierDefinition) []float64 {
	shares := []float64{1}
	for late := 1; late <= w.definition.SpareTurns; late++ {
		shares = append(shares, 1-(1-valueOr(d.Late, 1))*float64(late)/float64(w.definition.SpareTurns))
	}
	return shares
}

func (w *Workflow) overruns(tier int, p progress) bool {
	return p.get(spent)+w.price(p) > w.tiers[tier].budget
}

// score is that of the ticket in hand, once it is submitted.
func (w *Workflow) score(tier int, p progress, truth *ticketKind) (score float64, overBudget bool) {
	score = truth.teamScores[p.choice(Classify)] + truth.priorityScores[p.choice(SetPriority)]
	score += truth.replyScores[p.choice(DraftReply)]
	overBudget = w.overruns(tier, p)
	if overBudget {
		score *= valueOr(w.definition.Score.OverBudget, 1)
	}
	late := p.spareUsed()
	if !truth.isUrgent {
		late = 0
	}
	return score * w.tiers[tier].lateShares[late], overBudget
}

func (w *Workflow) metrics() []Metric {
	count := func(detours field) func(*Transition) float64 {
		return func(t *Transition) float64 {
			return float64(progress(t.To.Memory).get(detours) - progress(t.From.Memory).get(detours))
		}
	}
	overTickets := func(of func(tier int, p progress, truth *ticketKind) float64) func(*Transition) float64 {
		return func(t *Transition) float64 {
			if t.Action != w.first[Submit] {
				return 0
			}
			tier := t.Case.Family
			p := progress(t.From.Memory)
			return of(tier, p, w.ticket(&t.Case, p.get(place)).ticketKind) / float64(len(w.tiers[tier].places))
		}
	}
	rightTeam := func(_ int, p progress, truth *ticketKind) float64 { return indicator(truth.hasTeam(p)) }
	rightPriority := func(_ int, p progress, truth *ticketKind) float64 { return indicator(truth.distance(p) == 0) }
	quality := func(_ int, p progress, truth *ticketKind) float64 { return truth.quality(p) }
	overBudget := func(tier int, p progress, _ *ticketKind) float64 { return indicator(w.overruns(tier, p)) }
	return []Metric{
		{Name: "team_accuracy", Of: overTickets(rightTeam)},
		{Name: "priority_accuracy", Of: overTickets(rightPriority)},
		{Name: "reply_quality", Of: overTickets(quality)},
		{Name: "over_budget", Of: overTickets(overBudget)},
		{Name: "loops", Of: count(loops)},
		{Name: "reroutes", Of: count(reroutes)},
	}
}
