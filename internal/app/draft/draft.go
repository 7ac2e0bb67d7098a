// Package draft writes a first environment for a table of cases, for its owner to edit.
package draft

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/numbering"
	"github.com/rewardlab/rewardlab/internal/base/sheet"
)

// maxStates leaves most of an environment's actions to the findings.
const maxStates = 24

// draft is all that is decided of the environment.
type draft struct {
	Name, File string
	State      string
	Split      string // empty if no column splits the rows
	MaxTurns   int
	States     []state
	Columns    []*column // that might be findings

	table    *sheet.Sheet
	states   []int // of each row
	training []int // the rows that anything may be learnt from
}

type state struct {
	Name     string
	Rows     int
	IsRarest bool
}

// Name returns that of a table's environment.
func Name(table string) string {
	return cmp.Or(strings.TrimSpace(strings.TrimSuffix(filepath.Base(table), filepath.Ext(table))), "cases")
}

// Env returns the text of an environment that is to be saved in dir. The warnings name the
// columns that it leaves out, and say why.
func Env(table, stateColumn, dir string) (text []byte, warnings []string, err error) {
	d := &draft{Name: Name(table), File: relativePath(table, dir)}
	d.table, err = sheet.ReadAll(table, stateColumn)
	if err != nil {
		return nil, nil, err
	}
	for _, step := range []func() error{d.readStates, d.readColumns, d.chooseColumns} {
		if err := step(); err != nil {
			return nil, nil, err
		}
	}
	d.holdOut()
	for _, c := range d.Columns {
		c.findCuts(d.training)
		if c.LeftOut != "" {
			warnings = append(warnings, fmt.Sprintf("the column %s is left out: %s", c.Name, c.LeftOut))
		} else if c.giveaway != "" {
			warnings = append(warnings, fmt.Sprintf("the column %s is kept for want of others: %s", c.Name, c.giveaway))
		}
	}
	for _, s := range d.States {
		if s.Rows < 2 {
			warnings = append(warnings, fmt.Sprintf("the state %q has hardly a row; is it a slip of the pen?", s.Name))
		}
	}
	d.chooseTurns()
	text, err = d.write()
	if err == nil { // Whatever is still wrong with the table is better heard now.
		_, err = envs.Parse(filepath.Join(dir, d.Name+".yaml"), text)
	}
	return text, warnings, err
}

func relativePath(table, dir string) string {
	if filepath.IsAbs(table) {
		return table
	}
	absoluteTable, tableErr := filepath.Abs(table)
	absoluteDir, dirErr := filepath.Abs(dir)
	relative, err := filepath.Rel(absoluteDir, absoluteTable)
	if cmp.Or(tableErr, dirErr, err) != nil {
		return absoluteTable
	}
	return filepath.ToSlash(relative)
}

func (d *draft) readStates() error {
	column := d.table.Columns[0]
	d.State = column.Name
	cells, err := sheet.Map(column, func(cell sheet.Cell) (sheet.Cell, error) {
		if cell.Key == "" {
			return cell, errors.New("the state is missing; fill it in, or remove the row")
		}
		return cell, nil
	})
	if err != nil {
		return err
	}
	distinct := lo.UniqBy(cells, func(cell sheet.Cell) string { return cell.Key })
	if len(distinct) < 2 || len(distinct) > maxStates {
		return fmt.Errorf("%s: the column %s has %d distinct values; --state takes one with 2 to %d",
			d.table.Path, column.Name, len(distinct), maxStates)
	}
	slices.SortFunc(distinct, func(a, b sheet.Cell) int {
		return cmp.Or(cmp.Compare(a.Number, b.Number), strings.Compare(a.Key, b.Key))
	})
	d.States = lo.Map(distinct, func(cell sheet.Cell, _ int) state { return state{Name: cell.Text} })
	d.states = lo.Map(cells, func(cell sheet.Cell, _ int) int {
		return slices.IndexFunc(distinct, func(other sheet.Cell) bool { return other.Key == cell.Key })
	})
	return nil
}

// readColumns takes the first column of nothing but train and test as the split.
func (d *draft) readColumns() error {
	d.training = lo.Range(d.table.Rows())
	for _, from := range d.table.Columns[1:] {
		heldOut, err := sheet.ReadSplit(from)
		if d.Split == "" && err == nil && len(lo.Uniq(heldOut)) == 2 {
			d.Split = from.Name
			d.training = lo.Reject(d.training, func(row, _ int) bool { return heldOut[row] })
			continue
		}
		d.Columns = append(d.Columns, &column{Name: from.Name, from: from, cells: from.Cells()})
	}
	return nil
}

// chooseColumns leaves out those that are unfit, and then the least telling of any that are too many.
func (d *draft) chooseColumns() error {
	rows := d.training
	if d.Split == "" { // Copies would make any column seem to give the answer away.
		whole := sheet.HoldOut(d.table.Columns, d.states, envs.DefaultHoldout)
		rows = lo.Reject(rows, func(row, _ int) bool { return whole.IsCopy(row) })
	}
	for _, c := range d.Columns {
		c.judge(rows, d.states)
		c.from.AreAmounts = c.isBinned
	}
	d.leaveOutGiveaways()
	ranked := slices.SortedStableFunc(slices.Values(d.findings()), func(a, b *column) int {
		return cmp.Or(cmp.Compare(a.mistakes, b.mistakes), strings.Compare(sheet.Fold(a.Name), sheet.Fold(b.Name)))
	})
	detailBits := 0
	for i, c := range ranked {
		_, own := numbering.Pack([]int{c.values()})
		detailBits += own
		if i+len(d.States) >= envs.MaxActions || detailBits > numbering.MaxDetailBits {
			c.LeftOut = "an environment has no room for so many, and the others tell more"
		}
	}
	if len(ranked) == 0 {
		reasons := lo.Map(d.Columns, func(c *column, _ int) string { return "; " + c.Name + ": " + c.LeftOut })
		return fmt.Errorf("%s has no column that can be a finding%.600s", d.table.Path, strings.Join(reasons, ""))
	}
	return nil
}

// leaveOutGiveaways keeps them if there would be nothing else to ask.
func (d *draft) leaveOutGiveaways() {
	findings := d.findings()
	if lo.SomeBy(findings, func(c *column) bool { return c.giveaway == "" }) {
		for _, c := range findings {
			c.LeftOut = c.giveaway
		}
	}
}

func (d *draft) findings() []*column {
	return lo.Filter(d.Columns, func(c *column, _ int) bool { return c.LeftOut == "" })
}

// holdOut finds the training rows that the environment will have, and counts the states among them.
func (d *draft) holdOut() {
	if d.Split == "" {
		used := lo.Map(d.findings(), func(c *column, _ int) *sheet.Column { return c.from })
		split := sheet.HoldOut(append(used, d.table.Columns[0]), d.states, envs.DefaultHoldout)
		d.training = lo.Reject(d.training, func(row, _ int) bool { return split.HeldOut[row] || split.IsCopy(row) })
	}
	for _, row := range d.training {
		d.States[d.states[row]].Rows++
	}
	rarest := 0
	for i, s := range d.States {
		if s.Rows > 0 && (s.Rows <= d.States[rarest].Rows || d.States[rarest].Rows == 0) {
			rarest = i
		}
	}
	d.States[rarest].IsRarest = true
}

// chooseTurns allows up to four questions, as long as solving takes about a second.
func (d *draft) chooseTurns() {
	const mostQuestions, mostStates, mostRowVisits = 4, 1e6, 1e9
	findings := d.findings()
	rows := float64(len(d.training))
	values := lo.MeanBy(findings, func(c *column) float64 { return float64(c.values()) })
	answers := values
	d.MaxTurns = 2
	for questions := 2; questions <= min(mostQuestions, len(findings)); questions++ {
		answers *= values
		sets := float64(combin.Binomial(len(findings), questions))
		if sets*min(answers, rows) <= mostStates && sets*rows <= mostRowVisits {
			d.MaxTurns = questions + 1
		}
	}
}
