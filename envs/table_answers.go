package envs

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/sheet"
)

// This file turns a table's cells into the values of its findings.

// unknownAnswer is the value of an empty cell.
var unknownAnswer = answer{key: "", text: "unknown", rank: 2}

// answer is one value of a column.
type answer struct {
	key  string // the same however the cells are spelt
	text string
	// Numbers and bins come first, by their number, then text, and then the unknown.
	rank   int
	number float64
}

func (a answer) compare(b answer) int {
	return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.number, b.number), strings.Compare(a.key, b.key))
}

func answerOf(cell sheet.Cell) (*answer, error) {
	switch {
	case cell.Key == "":
		return &unknownAnswer, nil
	case cell.IsNumber:
		return &answer{key: cell.Key, text: cell.Text, number: cell.Number}, nil
	default:
		return &answer{key: cell.Key, text: cell.Text, rank: 1}, nil
	}
}

// binner returns a function that puts a cell in its bin. It also takes a bin's name, which is
// what a results folder keeps of a number.
func binner(cuts []float64) func(sheet.Cell) (*answer, error) {
	edges := mapped(cuts, sheet.FormatNumber)
	names := []string{"under " + edges[0]}
	for i, edge := range edges[1:] {
		names = append(names, edges[i]+" to under "+edge)
	}
	names = append(names, edges[len(edges)-1]+" or more")
	bins := lo.Map(names, func(name string, i int) *answer {
		return &answer{key: name, text: name, number: float64(i)}
	})
	return func(cell sheet.Cell) (*answer, error) {
		switch {
		case cell.Key == "":
			return &unknownAnswer, nil
		case cell.IsNumber:
			return bins[sort.Search(len(cuts), func(i int) bool { return cell.Number < cuts[i] })], cell.Doubt
		case slices.Contains(names, cell.Key):
			return bins[slices.Index(names, cell.Key)], nil
		default:
			return nil, fmt.Errorf("expected a number, since its finding has cuts, and found %q", cell.Text)
		}
	}
}

// codedColumn has a number for each row's value. The values that training rows have come first,
// so no held-out row can change their numbers.
type codedColumn struct {
	name    string
	values  []answer
	trained int // how many of the values training rows have
	codes   []uint8
}

var errTooManyValues = errors.New("too many values")

func readColumn(column *sheet.Column, cuts []float64, heldOut []bool) (*codedColumn, error) {
	convert := answerOf
	if len(cuts) > 0 {
		convert = binner(cuts)
	}
	answers, err := sheet.Map(column, convert)
	if err != nil {
		return nil, err
	}
	return encode(column.Name, answers, heldOut)
}

// encode numbers the answers of the rows.
func encode(name string, answers []*answer, heldOut []bool) (*codedColumn, error) {
	training, others := map[*answer]int{}, map[*answer]int{}
	for row, a := range answers {
		lo.Ternary(heldOut[row], others, training)[a]++
	}
	trained := distinct(training)
	all := lo.UniqBy(append(trained, distinct(others)...), func(a answer) string { return a.key })
	if len(all) > MaxValues {
		return nil, fmt.Errorf("%w: %s has %d, and the limit is %d", errTooManyValues, name, len(all), MaxValues)
	}
	codeOf := map[string]uint8{}
	for code, value := range all {
		codeOf[value.key] = uint8(code)
	}
	codes := mapped(answers, func(a *answer) uint8 { return codeOf[a.key] })
	return &codedColumn{name: name, values: all, trained: len(trained), codes: codes}, nil
}

// distinct takes how many rows have each spelling. It returns the values in order, each in its
// most common spelling.
func distinct(counts map[*answer]int) []answer {
	bySpelling := map[answer]int{}
	for a, count := range counts {
		bySpelling[*a] += count
	}
	sorted := slices.SortedFunc(maps.Keys(bySpelling), func(a, b answer) int {
		return cmp.Or(a.compare(b), cmp.Compare(bySpelling[b], bySpelling[a]), strings.Compare(b.text, a.text))
	})
	return slices.CompactFunc(sorted, func(a, b answer) bool { return a.key == b.key })
}

// tableFinding is a finding's value in each row, and the columns that this is made of.
type tableFinding struct {
	*codedColumn
	parts []*codedColumn
}

func readFinding(table *sheet.Sheet, d ColumnDefinition, heldOut []bool) (finding tableFinding, err error) {
	for _, name := range d.columns() {
		part, err := readColumn(table.Column(name), d.Cuts, heldOut)
		if err != nil {
			return finding, err
		}
		part.name = name
		finding.parts = append(finding.parts, part)
	}
	finding.codedColumn = finding.parts[0]
	if len(finding.parts) > 1 {
		finding.codedColumn, err = encode(d.Name, combine(finding.parts), heldOut)
	}
	return finding, err
}

// combine makes one answer of each row's results in several columns.
func combine(parts []*codedColumn) []*answer {
	known := map[string]*answer{}
	codes := make([]byte, len(parts))
	return lo.Times(len(parts[0].codes), func(row int) *answer {
		for i, part := range parts {
			codes[i] = part.codes[row]
		}
		if known[string(codes)] == nil {
			results := mapped(parts, func(part *codedColumn) string { return part.name + "=" + part.text(row) })
			known[string(codes)] = &answer{key: string(codes), text: strings.Join(results, ", ")}
		}
		return known[string(codes)]
	})
}

func (c *codedColumn) text(row int) string { return c.values[c.codes[row]].text }

func (c *codedColumn) valueNames() []string {
	return mapped(c.values, func(a answer) string { return a.text })
}

// inputs returns the network's inputs for each of the finding's values, and the next free input. Each
// column has one for each of its values that training rows have.
func (f tableFinding) inputs(first int32) (byValue [][]int32, next int32) {
	byValue = make([][]int32, len(f.values))
	next = first
	for _, part := range f.parts {
		for value := range byValue {
			code := int(part.codes[slices.Index(f.codes, uint8(value))])
			if code < part.trained {
				byValue[value] = append(byValue[value], next+int32(code))
			}
		}
		next += int32(part.trained)
	}
	return byValue, next
}
