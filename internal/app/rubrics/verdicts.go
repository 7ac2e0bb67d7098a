package rubrics

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/records/storing"
)

// Verdict is a row of `verdicts`: one criterion on one response.
type Verdict struct {
	PromptID    string  `parquet:"prompt_id,dict"`
	ResponseID  string  `parquet:"response_id,dict"`
	Criterion   string  `parquet:"criterion,dict"`
	Points      float64 `parquet:"points"`
	Met         *bool   `parquet:"criteria_met"` // nil if the verdict is missing
	Truth       *bool   `parquet:"truth"`        // nil without a formula
	Explanation string  `parquet:"explanation"`
	Error       string  `parquet:"error,dict"` // why it is missing
	Judge       string  `parquet:"judge,dict"`
}

// Score is a row of `scores`: one response.
type Score struct {
	PromptID   string   `parquet:"prompt_id,dict"`
	ResponseID string   `parquet:"response_id"`
	Score      *float64 `parquet:"score"`
}

// score is the points met over the positive points, and may be negative. One missing
// verdict leaves no score: to skip it, or take it as unmet, would waive a penalty.
func score(verdicts []Verdict) *float64 {
	met := 0.0
	positive := 0.0
	for _, v := range verdicts {
		if v.Met == nil {
			return nil
		}
		positive += max(v.Points, 0)
		if *v.Met {
			met += v.Points
		}
	}
	if positive == 0 {
		return nil
	}
	return new(met / positive)
}

// Scores returns that of each response, in the order of the verdicts.
func Scores(verdicts []Verdict) []Score {
	return lo.Map(byResponse(verdicts), func(own []Verdict, _ int) Score { return scoreOf(own) })
}

func byResponse(verdicts []Verdict) [][]Verdict {
	return lo.PartitionBy(verdicts, func(v Verdict) [2]string { return [2]string{v.PromptID, v.ResponseID} })
}

// scoreOf takes verdicts on one response.
func scoreOf(own []Verdict) Score {
	return Score{PromptID: own[0].PromptID, ResponseID: own[0].ResponseID, Score: score(own)}
}

// meanScores returns the mean of each example that has a scored response.
func meanScores(scores []Score) map[string]float64 {
	sums := map[string]float64{}
	counts := map[string]float64{}
	for _, s := range scores {
		if s.Score != nil {
			sums[s.PromptID] += *s.Score
			counts[s.PromptID]++
		}
	}
	for id := range sums {
		sums[id] /= counts[id]
	}
	return sums
}

// Overall is HealthBench's: the mean over examples, which alone is clipped to 0 and 1. It
// is nil if no response has a score.
func Overall(scores []Score) *float64 {
	means := meanScores(scores)
	total := 0.0
	if len(means) == 0 {
		return nil
	}
	for _, id := range slices.Sorted(maps.Keys(means)) {
		total += means[id]
	}
	return new(min(max(total/float64(len(means)), 0), 1))
}

const (
	formatKey     = "rewardlab.verdicts"
	formatVersion = "1"
	// serverKey holds a digest of the judge's server. A file may lack it.
	serverKey = "rewardlab.server"
)

func tablePath(dir, table string) string { return filepath.Join(dir, table, table+".parquet") }

// WriteVerdicts replaces a folder's tables `verdicts`, `scores` and `tag_scores`.
func WriteVerdicts(dir, server string, verdicts []Verdict, byTag []TagScore) error {
	return errors.Join(
		writeTable(tablePath(dir, "tag_scores"), byTag),
		writeTable(tablePath(dir, "scores"), Scores(verdicts)),
		writeTable(tablePath(dir, "verdicts"), verdicts, parquet.KeyValueMetadata(serverKey, server)),
	)
}

func writeTable[Row any](path string, rows []Row, options ...parquet.WriterOption) error {
	var data bytes.Buffer
	options = append(options, parquet.Compression(&parquet.Snappy), parquet.KeyValueMetadata(formatKey, formatVersion))
	if err := parquet.Write(&data, rows, options...); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return storing.ReplaceFile(path, data.Bytes())
}

// ReadVerdicts reads what WriteVerdicts wrote.
func ReadVerdicts(dir string) ([]Verdict, error) {
	rows, _, err := readVerdicts(dir)
	return rows, err
}

func readVerdicts(dir string) (rows []Verdict, server string, err error) {
	path := tablePath(dir, "verdicts")
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", fmt.Errorf("%s has no verdicts; give the --out folder of `rubrics judge`", dir)
	}
	if err != nil {
		return nil, "", err
	}
	defer func() {
		cause := recover()
		if cause != nil || err != nil { // The Parquet reader may panic on a damaged file.
			rows = nil
			err = fmt.Errorf("cannot read %s (%v); `rubrics judge` writes it again from its cache",
				path, cmp.Or(cause, any(err)))
		}
	}()
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, "", err
	}
	version, _ := file.Lookup(formatKey)
	if version != formatVersion {
		return nil, "", fmt.Errorf("its format is %q, and this rewardlab reads %q", version, formatVersion)
	}
	server, _ = file.Lookup(serverKey)
	rows, err = parquet.Read[Verdict](bytes.NewReader(data), int64(len(data)))
	return rows, server, err
}
