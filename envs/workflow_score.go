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
func (w *Workflow) Move(t *Transition) (m Move) {
	p := progress(t.From.Memory)
	truth := w.ticket(t.Case, p.get(place))
	d := &w.definition
	stage, choice := w.parse(t.Action)
	m.Stage = stage
	if stage != Submit {
		m.Loop = stage < p.stage() && choice == p.choice(stage)
		m.Reroute = stage < p.stage() && !m.Loop
		p = p.choose(stage, choice)
	}
	m.RightTeam = p.choice(Classify) == truth.team
	if stage >= SetPriority {
		m.Distance = max(p.choice(SetPriority)-truth.priority, truth.priority-p.choice(SetPriority))
	}
	if stage >= DraftReply {
		m.Quality = float64((w.replies[p.choice(DraftReply)] & truth.points).Len()) / float64(truth.points.Len())
	}
	if stage != Submit {
		return m
	}
	tier := &d.Tiers[t.Case.Family]
	closeness := d.Score.ByDistance[min(m.Distance, len(d.Score.ByDistance)-1)]
	m.Score = d.Score.Team*indicator(m.RightTeam) + d.Score.Priority*closeness + d.Score.Reply*m.Quality
	m.OverBudget = p.get(spent)+w.price(p) > tier.Budget
	if m.OverBudget {
		m.Score *= valueOr(d.Score.OverBudget, 1)
	}
	late := p.spareUsed()
	if late > 0 && truth.priority == len(d.Priorities)-1 {
		m.Score *= 1 - (1-valueOr(tier.Late, 1))*float64(late)/float64(d.SpareTurns)
	}
	return m
}

func (w *Workflow) metrics() []Metric {
	count := func(detours field) func(*Transition) float64 {
		return func(t *Transition) float64 {
			return float64(progress(t.To.Memory).get(detours) - progress(t.From.Memory).get(detours))
		}
	}
	overTickets := func(of func(Move) float64) func(*Transition) float64 {
		return func(t *Transition) float64 {
			if t.Action != w.first[Submit] {
				return 0
			}
			return of(w.Move(t)) / float64(len(w.tiers[t.Case.Family].places))
		}
	}
	return []Metric{
		{Name: "team_accuracy", Of: overTickets(func(m Move) float64 { return indicator(m.RightTeam) })},
		{Name: "priority_accuracy", Of: overTickets(func(m Move) float64 { return indicator(m.Distance == 0) })},
		{Name: "reply_quality", Of: overTickets(func(m Move) float64 { return m.Quality })},
		{Name: "over_budget", Of: overTickets(func(m Move) float64 { return indicator(m.OverBudget) })},
		{Name: "loops", Of: count(loops)},
		{Name: "reroutes", Of: count(reroutes)},
	}
}
