package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/analysis/internal/figure"
	"github.com/rewardlab/rewardlab/internal/base/stats"
)

const (
	rowsPerFigure = 24 // so that one fits a page, with its panels side by side
	// maxDrawn is how many of an environment's conditions get figures. A larger
	// grid is for the exports and a plotting library.
	maxDrawn = 120
)

// namedFigure is a figure of one environment.
type namedFigure struct {
	figure.Figure
	kind, caption string
	file          string // without an extension
}

// figures draws an environment. Its files are named by slug.
func (e *drawing) figures(slug string) []namedFigure {
	if len(e.shown) == 0 {
		return nil
	}
	drawn := e.conditions[:min(len(e.conditions), maxDrawn)]
	all := slices.Concat(
		e.modelFigures(), e.rankingFigures(), e.heatFigures(), e.curveFigures(drawn), e.weightFigures(drawn),
	)
	kinds := []func([]*condition) (namedFigure, bool){
		e.seedFigure, e.groupFigure, e.askFigure, e.regretFigure, e.episodeFigure,
	}
	for _, draw := range kinds {
		for _, page := range evenChunks(drawn, e.rowsPerFigure()) {
			if made, ok := draw(page); ok {
				all = append(all, made)
			}
		}
	}
	seen := map[string]int{}
	for i, made := range all {
		all[i].file = made.kind + "-" + slug
		seen[made.kind]++
		if seen[made.kind] > 1 {
			all[i].file += fmt.Sprint(".", seen[made.kind])
		}
	}
	return all
}

// evenChunks cuts items into the fewest chunks of at most limit, of about one size.
func evenChunks[T any](items []T, limit int) [][]T {
	chunks := (len(items) + limit - 1) / limit
	if chunks == 0 {
		return nil
	}
	return slices.Collect(slices.Chunk(items, (len(items)+chunks-1)/chunks))
}

// slugs returns a distinct and harmless file name for each environment.
func (s *Study) slugs() []string {
	var slugs []string
	for _, env := range s.envs {
		slug := strings.Map(func(r rune) rune {
			if ('a' <= r && r <= 'z') || ('0' <= r && r <= '9') || r == '-' {
				return r
			}
			return '_'
		}, strings.ToLower(env.name))
		slug = slug[:min(len(slug), 60)]
		stem := slug
		for n := 2; slices.Contains(slugs, slug); n++ {
			slug = fmt.Sprint(stem, "_", n)
		}
		slugs = append(slugs, slug)
	}
	return slugs
}

func names(conditions []*condition) (labels []string) {
	for _, c := range conditions {
		labels = append(labels, c.name())
	}
	return labels
}

// title also says what a figure rests on, such as "20 seeds", since figures travel alone.
func (e *drawing) title(subject, basis string) string {
	return fmt.Sprintf("%s: %s (%s)", e.name, subject, basis)
}

func rangeOf(e stats.Estimate) figure.Range {
	return figure.Range{Value: e.Mean, Low: *cmp.Or(e.CILow, &e.Mean), High: *cmp.Or(e.CIHigh, &e.Mean)}
}

// headline lists the measures that figures lead with.
func (e *environment) headline() []measure {
	return slices.DeleteFunc([]measure{value, reward, highRiskValue, asks}, func(m measure) bool {
		return !e.measures(m) || (m == reward && !e.inPython) || (m == asks && !e.hasQuestions())
	})
}

// axis returns a measure's label in figures, and the oracle's level.
func (e *drawing) axis(m measure) (label string, oracle float64) {
	if m == asks {
		return "questions asked", e.oracleLevel(m)
	}
	return m.String(), e.oracleLevel(m)
}

func (e *drawing) dots(m measure, page []*condition) (d figure.Dots) {
	d.Label, d.Oracle = e.axis(m)
	for _, c := range page {
		d.Means = append(d.Means, rangeOf(c.estimate(m, c.last())))
	}
	return d
}

// rankingFigures has the conditions by value, unless the arms have been given an order.
func (e *drawing) rankingFigures() (all []namedFigure) {
	subject, conditions := "final policies", e.conditions
	if !e.hasOrder {
		subject, conditions = "conditions by value", e.byValue()
	}
	// Only a title can say that a figure leaves some out.
	if most := e.rowsPerFigure(); e.style.HasTitle && !e.hasOrder && len(conditions) > most {
		subject, conditions = fmt.Sprintf("the best %d of %d conditions", most, len(conditions)), conditions[:most]
	}
	for _, page := range evenChunks(conditions[:min(len(conditions), maxDrawn)], e.rowsPerFigure()) {
		metrics := lo.Map(e.shown, func(m measure, _ int) figure.Dots { return e.dots(m, page) })
		all = append(all, namedFigure{
			Figure: e.style.Seeds(e.title(subject, seedsOf(page)), names(page), metrics),
			kind:   "ranking",
			caption: "The final policies" + lo.Ternary(e.hasOracle(), " beside the oracle", "") +
				", the highest value first.",
		})
	}
	return all
}

func (e *drawing) seedFigure(page []*condition) (namedFigure, bool) {
	var metrics []figure.Dots
	for _, m := range e.shown {
		d := e.dots(m, page)
		for _, c := range page {
			d.Seeds = append(d.Seeds, c.bySeed(m, c.last()))
		}
		metrics = append(metrics, d)
	}
	return namedFigure{
		Figure: e.style.Seeds(e.title("every seed", seedsOf(page)), names(page), metrics),
		kind:   "seeds",
		caption: "Each seed's final policy. Seeds that end in different places show here, " +
			"where a mean would hide them.",
	}, true
}

func (e *drawing) groupFigure(page []*condition) (namedFigure, bool) {
	var metrics []figure.Dots
	for _, group := range groups[1:] {
		m := measure{group, "value"}
		if e.measures(m) {
			d := e.dots(m, page)
			d.Label += fmt.Sprintf(" (%.0f%%)", 100*e.oracle[group].Share)
			for _, c := range page {
				d.Starts = append(d.Starts, c.estimate(m, 0).Mean)
			}
			metrics = append(metrics, d)
		}
	}
	if len(metrics) <= lo.Ternary(e.inPython, 1, 0) {
		return namedFigure{}, false
	}
	return namedFigure{
		Figure: e.style.Changes(e.title("value by risk group", seedsOf(page)), names(page), metrics),
		kind:   "groups",
		caption: "Value in each risk group, before and after training; in brackets, the group's share of all cases." +
			lo.Ternary(e.hasOracle(), " A policy can beat the oracle in one group at another's cost.", ""),
	}, true
}

func (e *drawing) askFigure(page []*condition) (namedFigure, bool) {
	shares := [][]float64{e.oracle[allCases].AskShares}
	for _, c := range page {
		mean := make([]float64, len(shares[0]))
		for _, r := range c.runs {
			if len(r.askShares) == len(mean) {
				floats.AddScaled(mean, 1/float64(len(c.runs)), r.askShares)
			}
		}
		shares = append(shares, mean)
	}
	const caption = "The share of episodes with each number of questions, over all seeds."
	return e.sharesFigure(names(page), shares, seedsOf(page), caption), e.hasQuestions()
}

// sharesFigure draws how many questions are asked. The first of the shares are any oracle's.
func (e *drawing) sharesFigure(labels []string, shares [][]float64, basis, caption string) namedFigure {
	if e.hasOracle() {
		labels = append([]string{"oracle"}, labels...)
	} else {
		shares = shares[1:]
	}
	return namedFigure{
		Figure: e.style.Shares(e.title("questions asked", basis), "questions in an episode",
			labels, shares, e.hasOracle()),
		kind:    "asks",
		caption: caption,
	}
}

func (e *drawing) regretFigure(page []*condition) (namedFigure, bool) {
	if !e.hasOracle() {
		return namedFigure{}, false
	}
	regrets := make([]figure.Regret, len(page))
	for i, c := range page {
		regrets[i].Total = rangeOf(c.estimate(regret, c.last()))
		if c.audit != nil {
			regrets[i].Reward = &c.audit.Regret
		}
	}
	return namedFigure{
		Figure: e.style.Regrets(e.title("where the regret comes from", seedsOf(page)), names(page), regrets),
		kind:   "regret",
		caption: "The reward's part is what a perfect optimiser of the reward would lose. " +
			"The rest is training's, and is negative where a run does better than that.",
	}, true
}

// episodeFigure shows each condition's typical failing episode. A column has no room for that text.
func (e *drawing) episodeFigure(page []*condition) (namedFigure, bool) {
	var labels []string
	var episodes []figure.Episode
	for _, c := range page {
		if typical := e.why[c].typicalFailure(); typical != nil {
			example := &typical.example
			labels = append(labels, c.name())
			episodes = append(episodes, figure.Episode{
				Steps:       example.steps(),
				OracleSteps: example.oracleSteps(),
				Value:       example.Value,
				Oracle:      example.OracleValue,
			})
		}
	}
	if len(episodes) == 0 || !e.hasQuestions() || e.style.IsNarrow() {
		return namedFigure{}, false
	}
	return namedFigure{
		Figure: e.style.Episodes(e.title("a typical failing episode", seedsOf(page)), labels, episodes),
		kind:   "episodes",
		caption: "Of the logged episodes that end behind the oracle, one of the kind that loses most: " +
			"its questions with their answers, then its commit.",
	}, true
}
