package envs

// examMetrics compare an episode's questions with the reference of its hidden state.
// Precision, recall and F1 are means over episodes. The hit ratio pools their
// questions, so a long episode counts for more in it.
func examMetrics(states []State) []Metric {
	atEnd := func(score func(hits, asked, reference float64) float64) func(*Transition) float64 {
		return func(t *Transition) float64 {
			reference := states[t.Case.State].Reference
			if !t.Done || t.To.Asked == 0 {
				return 0
			}
			return score(float64((t.To.Asked & reference).Len()), float64(t.To.Asked.Len()), float64(reference.Len()))
		}
	}
	return []Metric{
		{Name: "precision", Of: atEnd(func(hits, asked, _ float64) float64 { return hits / asked })},
		{Name: "recall", Of: atEnd(func(hits, _, reference float64) float64 { return hits / reference })},
		{Name: "f1", Of: atEnd(func(hits, asked, reference float64) float64 { return 2 * hits / (asked + reference) })},
		{
			Name: "hit_ratio",
			Of:   atEnd(func(hits, _, _ float64) float64 { return hits }),
			Per:  atEnd(func(_, asked, _ float64) float64 { return asked }),
		},
	}
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
