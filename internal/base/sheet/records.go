package sheet

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/document"
)

// ReadRecords reads each row of a CSV, JSON Lines or Parquet file as JSON, for another program to use.
// Text stays exactly as it is, and the last two may have nested fields.
func ReadRecords(path string) (records []json.RawMessage, err error) {
	extension := strings.ToLower(filepath.Ext(path))
	isJSON := slices.Contains([]string{".jsonl", ".ndjson", ".json"}, extension)
	isTyped := isJSON || isParquet(extension)
	if info, err := os.Stat(path); err != nil || info.Size() > maxBytes || !isTyped {
		return recordsOfCSV(path) // That also says what is wrong with any file.
	}
	data, err := os.ReadFile(path)
	if err == nil {
		records, err = lo.Ternary(isJSON, recordsOfJSON, recordsOfParquet)(data)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return records, nil
}

// recordsOfJSON also takes one list of them all.
func recordsOfJSON(data []byte) (records []json.RawMessage, err error) {
	decoder := json.NewDecoder(document.Text(bytes.NewReader(data)))
	for decoder.More() {
		var record json.RawMessage
		if err := decoder.Decode(&record); err != nil {
			return nil, fmt.Errorf("record %d is not JSON: %w", len(records)+1, err)
		}
		records = append(records, record)
	}
	if len(records) == 1 && records[0][0] == '[' {
		err = json.Unmarshal(bytes.Clone(records[0]), &records)
	}
	return records, err
}

func recordsOfParquet(data []byte) (records []json.RawMessage, err error) {
	defer explainPanic(&err)
	rows, err := parquet.Read[any](bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, fmt.Errorf("it is not Parquet: %w", err)
	}
	return lo.MapErr(rows, func(row any, _ int) (json.RawMessage, error) {
		fields, _ := row.(map[string]any)
		delete(fields, "__index_level_0__") // pandas adds it.
		return json.Marshal(fields)
	})
}

func recordsOfCSV(path string) ([]json.RawMessage, error) {
	s, err := read(path, request{others: true})
	if err != nil {
		return nil, err
	}
	if err := s.checkEnds(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	records := lo.Times(s.Rows(), func(int) map[string]any { return map[string]any{} })
	for _, column := range s.Columns {
		values, err := column.values()
		if err != nil {
			return nil, err
		}
		for row, value := range values {
			records[row][column.Name] = value
		}
	}
	return lo.MapErr(records, func(record map[string]any, _ int) (json.RawMessage, error) {
		return json.Marshal(record)
	})
}

// checkEnds refuses a first row of units and a last row of totals, which would each become a record.
func (s *Sheet) checkEnds() error {
	labels, last := s.Columns[0].byRow(), s.Rows()-1
	if labels[0].Key == "" && slices.ContainsFunc(s.Columns, (*Column).hasTextAboveNumbers) {
		return fmt.Errorf("row %d looks like the columns' units; remove it", s.rowNumbers[0])
	}
	if likeATotal.MatchString(labels[last].Key) && slices.ContainsFunc(s.Columns, (*Column).endsWithItsSum) {
		return fmt.Errorf("row %d looks like the total of the others; remove it", s.rowNumbers[last])
	}
	return nil
}

var likeATotal = regexp.MustCompile(`(?i)^((grand )?totals?|sum):?$`)

func (c *Column) byRow() []Cell {
	return lo.Map(c.codes, func(code int32, _ int) Cell { return c.read()[code] })
}

func (c *Column) hasTextAboveNumbers() bool {
	cells := c.byRow()
	areNumbers := lo.EveryBy(cells[1:], func(cell Cell) bool { return cell.IsNumber })
	return len(cells) > 1 && areNumbers && cells[0].Key != "" && !cells[0].IsNumber
}

func (c *Column) endsWithItsSum() bool {
	cells := c.byRow()
	last := cells[len(cells)-1]
	sum := lo.SumBy(cells[:len(cells)-1], func(cell Cell) float64 { return cell.Number })
	return last.IsNumber && math.Abs(last.Number-sum) < 1e-3*math.Abs(sum)
}

// values are numbers or truths if all of the column's are, with nil for one that is missing, and else text.
func (c *Column) values() ([]any, error) {
	filled := lo.Filter(c.read(), func(cell Cell, _ int) bool { return cell.Key != "" })
	areNumbers := lo.EveryBy(filled, func(cell Cell) bool { return cell.IsNumber && !cell.IsSpeltAsCode() })
	areTruths := lo.EveryBy(filled, func(cell Cell) bool { return cell.Key == "true" || cell.Key == "false" })
	if len(filled) == 0 || (!areNumbers && !areTruths) {
		return lo.Map(c.codes, func(code int32, _ int) any { return c.spellings[code] }), nil
	}
	return Map(c, func(cell Cell) (any, error) {
		switch {
		case cell.Key == "":
			return nil, nil
		case areNumbers:
			return cell.Number, cell.Doubt
		default:
			return cell.Key == "true", nil
		}
	})
}

// likeAName matches a cell that could name a column: a few words, with no sign of a sentence.
var likeAName = regexp.MustCompile(`^\s*[\pL_][\pL\d_.-]*( [\pL\d_.-]+){0,2}\s*$`)
