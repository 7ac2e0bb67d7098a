package comparison

import (
	"slices"

	"github.com/rewardlab/rewardlab/results"
)

// Block is what is kept of a row of `blocks`.
type Block struct {
	group  string
	number int
	share  float64
	scores []float64
}

// Blocks are those of one evaluation.
type Blocks []Block

// With adds a row, unless its block is none of ours.
func (b Blocks) With(row *results.Block) Blocks {
	if row.Block < 0 || row.Block >= results.Blocks {
		return b
	}
	return append(b, Block{group: row.Group, number: int(row.Block), share: row.Share, scores: ScoresOf(&row.Metrics)})
}

// Parts returns how far each block draws one of the [Scores] of a risk group, or of "all", from where
// the other blocks would leave it. They are all 0 for any other metric.
func (b Blocks) Parts(group, metric string) []float64 {
	parts := make([]float64, results.Blocks)
	score := slices.Index(Scores, metric)
	own := slices.DeleteFunc(slices.Clone(b), func(block Block) bool {
		return score < 0 || (group != "all" && block.group != group)
	})
	var total, sum float64
	for _, block := range own {
		total += block.share
		sum += block.share * block.scores[score]
	}
	for _, block := range own {
		parts[block.number] += block.share / total * (block.scores[score] - sum/total)
	}
	return parts
}
