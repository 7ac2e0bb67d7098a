package envs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/base/sheet"
)

// soleFamily names the family of a table that has no column for it.
const soleFamily = "all"

// tableColumns are all that an environment uses of its table, by row.
type tableColumns struct {
	states  []int
	weights []float64
	sheet.Split
	hasCodes bool // in a column that is not binned
	families *codedColumn
	findings []tableFinding // in the environment's order
}

// readTable takes a definition that has been checked.
func readTable(d *TableDefinition) (*tableColumns, error) {
	table, err := sheet.Read(d.Cases.File, mapped(d.usedColumns(), func(c usedColumn) string { return c.name })...)
	if err != nil {
		return nil, document.At("cases", "file").Wrap(err)
	}
	t := new(tableColumns)
	for _, name := range d.columnsOfAmounts() {
		table.Column(name).AreAmounts = true
	}
	t.hasCodes = lo.SomeBy(table.Columns, func(c *sheet.Column) bool { return !c.AreAmounts && c.HasCodes() })
	steps := []func(*TableDefinition, *sheet.Sheet) error{t.readStates, t.readWeights, t.split, t.readFamilies}
	for _, read := range steps {
		if err := read(d, table); err != nil {
			return nil, document.At("cases").Wrap(err)
		}
	}
	for i, definition := range d.Findings {
		finding, err := readFinding(table, definition, t.HeldOut)
		if errors.Is(err, errTooManyValues) {
			err = fmt.Errorf("%w; give a number `cuts`, and leave out ids and free text", err)
		}
		if err != nil {
			return nil, document.At("findings", i).Wrap(err)
		}
		t.findings = append(t.findings, finding)
	}
	order := knownLast(lo.Range(len(d.Findings)), func(i int) bool { return d.Findings[i].Known })
	t.findings = mapped(order, func(i int) tableFinding { return t.findings[i] })
	return t, nil
}

func (t *tableColumns) readStates(d *TableDefinition, table *sheet.Sheet) (err error) {
	names := mapped(d.States, func(s StateDefinition) string { return s.Name })
	t.states, err = sheet.Map(table.Column(d.Cases.State), func(cell sheet.Cell) (int, error) {
		state := cell.Find(names) // A state may be called "unknown".
		switch {
		case state >= 0:
			return state, nil
		case cell.Key == "":
			return 0, errors.New("the state is missing; fill it in, or remove the row")
		default:
			return 0, errors.New(document.Unknown("state", cell.Text, names))
		}
	})
	return err
}

func (t *tableColumns) readWeights(d *TableDefinition, table *sheet.Sheet) (err error) {
	if d.Cases.Weight == "" {
		t.weights = slices.Repeat([]float64{1}, table.Rows())
		return nil
	}
	t.weights, err = sheet.Map(table.Column(d.Cases.Weight), func(cell sheet.Cell) (float64, error) {
		if !cell.IsNumber || cell.Number < 1/maxAmount || cell.Number > maxAmount {
			return 0, fmt.Errorf("a weight must be a number from %g to %g, not %q", 1/maxAmount, maxAmount, cell.Text)
		}
		return cell.Number, cell.Doubt
	})
	return err
}

func (t *tableColumns) split(d *TableDefinition, table *sheet.Sheet) (err error) {
	if d.Cases.Split == "" {
		strata, err := t.strata(d, table)
		if err == nil {
			t.Split = sheet.HoldOut(table.Columns, strata, valueOr(d.Cases.Holdout, DefaultHoldout))
		}
		return err
	}
	t.HeldOut, err = sheet.ReadSplit(table.Column(d.Cases.Split))
	switch {
	case err != nil:
		return err
	case !slices.Contains(t.HeldOut, false):
		return document.At("split").Errorf("no row has train in the column %s", d.Cases.Split)
	case !slices.Contains(t.HeldOut, true):
		return document.At("split").Errorf("no row has test in the column %s; "+
			"to hold out none, put `holdout: 0` in its place", d.Cases.Split)
	}
	return nil
}

// strata go by family as well as state, so that every family has a training row.
func (t *tableColumns) strata(d *TableDefinition, table *sheet.Sheet) ([]int, error) {
	if d.Cases.Family == "" {
		return t.states, nil
	}
	families, err := readColumn(table.Column(d.Cases.Family), nil, make([]bool, table.Rows()))
	if err != nil {
		return nil, document.At("family").Wrap(err)
	}
	return lo.Map(t.states, func(state, row int) int { return state*MaxValues + int(families.codes[row]) }), nil
}

func (t *tableColumns) readFamilies(d *TableDefinition, table *sheet.Sheet) (err error) {
	if d.Cases.Family == "" {
		sole := []answer{{key: soleFamily, text: soleFamily}}
		t.families = &codedColumn{values: sole, trained: 1, codes: make([]uint8, table.Rows())}
		return nil
	}
	column := table.Column(d.Cases.Family)
	t.families, err = readColumn(column, nil, t.HeldOut)
	switch {
	case err != nil:
		return document.At("family").Wrap(err)
	case t.families.trained > maxFamilies:
		return document.At("family").Errorf("%d families are over the limit of %d", t.families.trained, maxFamilies)
	case t.families.trained < len(t.families.values):
		row := slices.Index(t.families.codes, uint8(t.families.trained))
		return column.Errorf(row, "no training row is of the family %q", t.families.text(row))
	}
	return nil
}

// row is one case of a table.
type row struct {
	Case
	weight  float64
	heldOut bool
	place   int // among the columns' rows
}

// rows returns the cases in an order that does not depend on the file's. A row with its copies is
// one case, which has the weight of them all.
func (t *tableColumns) rows(spec *Spec) []row {
	rows := lo.Times(len(t.states), func(i int) row {
		c := Case{Family: int(t.families.codes[i]), State: t.states[i]}
		for f, finding := range t.findings {
			c = spec.WithValue(c, f, int(finding.codes[i]))
		}
		return row{Case: c, weight: t.weights[i], heldOut: t.HeldOut[i], place: i}
	})
	for i, original := range t.Originals {
		if t.IsCopy(i) {
			rows[original].weight += t.weights[i]
		}
	}
	rows = slices.DeleteFunc(rows, func(r row) bool { return t.IsCopy(r.place) })
	slices.SortFunc(rows, func(a, b row) int {
		return cmp.Or(
			cmp.Compare(a.Family, b.Family),
			cmp.Compare(a.State, b.State),
			cmp.Compare(a.Findings, b.Findings),
			cmp.Compare(a.Detail, b.Detail),
			cmp.Compare(a.weight, b.weight),
			strings.Compare(a.side(), b.side()),
		)
	})
	return rows
}

func (r row) side() string { return lo.Ternary(r.heldOut, sheet.Test, sheet.Train) }
