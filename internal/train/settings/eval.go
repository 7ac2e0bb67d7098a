package settings

// Eval says when and how closely the policy is measured.
type Eval struct {
	Every     int     `json:"every"`
	Cases     int     `json:"cases"`
	Samples   int     `json:"samples"`
	Episodes  int     `json:"episodes"`
	Tolerance float64 `json:"tolerance"`

	// SkipsStart lets a run that no folder stores leave out the evaluation before its first update.
	// A GPU makes it regardless.
	SkipsStart bool `json:"-"`
}

func (e *Eval) declare() []setting {
	const fewestCases = 2 // One has no standard error.
	return []setting{
		{field: &e.Every, usual: 50, check: within(1, 1<<30), id: always, on: all},
		{field: &e.Cases, usual: 256, forModel: 32, check: within(fewestCases, maxCount), id: always, on: all},
		{field: &e.Samples, usual: 12, forModel: 4, check: within(1, 1024), id: always, on: all},
		{field: &e.Episodes, usual: 96, forModel: 48, check: within(0, maxEpisodes), id: always, on: all},
		{field: &e.Tolerance, usual: 0.03, check: within(0, 1e9), id: always, on: all},
	}
}
