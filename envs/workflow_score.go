package envs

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
	truth := w.ticket(&t.Case, p.get(place))
	stage, choice := w.parse(t.Action)
	if stage == Submit {
		score, overBudget := w.score(t.Case.Family, p, truth)
		return Move{
			Stage:      Submit,
			RightTeam:  truth.hasTeam(p),
			Distance:   truth.distance(p),
			Quality:    w.quality(p, truth),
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
		quality = w.quality(p, truth)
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

func (t *ticket) hasTeam(p progress) bool { return p.choice(Classify) == t.team }

func (t *ticket) distance(p progress) int {
	over := p.choice(SetPriority) - t.priority
	return max(over, -over)
}

func (w *Workflow) quality(p progress, truth *ticket) float64 {
	return float64((w.replies[p.choice(DraftReply)] & truth.points).Len()) / float64(truth.points.Len())
}

func (w *Workflow) overruns(tier int, p progress) bool {
	return p.get(spent)+w.price(p) > w.definition.Tiers[tier].Budget
}

// score is that of the ticket in hand, once it is submitted.
func (w *Workflow) score(tier int, p progress, truth *ticket) (score float64, overBudget bool) {
	d := &w.definition
	closeness := d.Score.ByDistance[min(truth.distance(p), len(d.Score.ByDistance)-1)]
	score = d.Score.Team*indicator(truth.hasTeam(p)) + d.Score.Priority*closeness + d.Score.Reply*w.quality(p, truth)
	overBudget = w.overruns(tier, p)
	if overBudget {
		score *= valueOr(d.Score.OverBudget, 1)
	}
	late := p.spareUsed()
	if late > 0 && truth.priority == len(d.Priorities)-1 {
		score *= 1 - (1-valueOr(d.Tiers[tier].Late, 1))*float64(late)/float64(d.SpareTurns)
	}
	return score, overBudget
}

func (w *Workflow) metrics() []Metric {
	count := func(detours field) func(*Transition) float64 {
		return func(t *Transition) float64 {
			return float64(progress(t.To.Memory).get(detours) - progress(t.From.Memory).get(detours))
		}
	}
	overTickets := func(of func(tier int, p progress, truth *ticket) float64) func(*Transition) float64 {
		return func(t *Transition) float64 {
			if t.Action != w.first[Submit] {
				return 0
			}
			tier := t.Case.Family
			p := progress(t.From.Memory)
			return of(tier, p, w.ticket(&t.Case, p.get(place))) / float64(len(w.tiers[tier].places))
		}
	}
	rightTeam := func(_ int, p progress, truth *ticket) float64 { return indicator(truth.hasTeam(p)) }
	rightPriority := func(_ int, p progress, truth *ticket) float64 { return indicator(truth.distance(p) == 0) }
	quality := func(_ int, p progress, truth *ticket) float64 { return w.quality(p, truth) }
	overBudget := func(tier int, p progress, _ *ticket) float64 { return indicator(w.overruns(tier, p)) }
	return []Metric{
		{Name: "team_accuracy", Of: overTickets(rightTeam)},
		{Name: "priority_accuracy", Of: overTickets(rightPriority)},
		{Name: "reply_quality", Of: overTickets(quality)},
		{Name: "over_budget", Of: overTickets(overBudget)},
		{Name: "loops", Of: count(loops)},
		{Name: "reroutes", Of: count(reroutes)},
	}
}
