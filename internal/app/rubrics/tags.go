package rubrics

import (
	"maps"
	"slices"

	"github.com/samber/lo"
)

// TagScore is a row of `tag_scores`: one response, under one tag.
type TagScore struct {
	Tag string `parquet:"tag,dict"`
	Score
}

// TagScores scores each response by tag, as HealthBench does. A tag of its example gets its whole
// score. A tag of some criteria gets the score on those alone, unless none of them has positive points.
func (p *Plan) TagScores() (all []TagScore) {
	for _, own := range byResponse(p.Verdicts) {
		example := p.examples[own[0].PromptID]
		byTag := map[string][]Verdict{}
		for i, criterion := range example.Rubrics { // A response has a verdict for each, in this order.
			for _, tag := range lo.Uniq(criterion.Tags) {
				byTag[tag] = append(byTag[tag], own[i])
			}
		}
		byTag = lo.PickBy(byTag, func(_ string, verdicts []Verdict) bool {
			return slices.ContainsFunc(verdicts, func(v Verdict) bool { return v.Points > 0 })
		})
		whole := lo.SliceToMap(example.Tags, func(tag string) (string, []Verdict) { return tag, own })
		byTag = lo.Assign(whole, byTag)
		for _, tag := range slices.Sorted(maps.Keys(byTag)) {
			all = append(all, TagScore{Tag: tag, Score: scoreOf(byTag[tag])})
		}
	}
	return all
}

// OverallByTag is [Overall], for each tag.
func OverallByTag(scores []TagScore) map[string]*float64 {
	byTag := lo.GroupByMap(scores, func(s TagScore) (string, Score) { return s.Tag, s.Score })
	return lo.MapValues(byTag, func(own []Score, _ string) *float64 { return Overall(own) })
}
