package envs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/base/sheet"
)

// DefaultHoldout is the share of a table's rows that is held out, unless its definition says otherwise.
const DefaultHoldout = 0.3

// TableDefinition is the file of an environment whose cases are the rows of a table;
// docs/tables.md describes its keys. Those that a [Definition] has too mean the same.
type TableDefinition struct {
	Name         string             `json:"name" file:"required"`
	Description  string             `json:"description,omitempty" file:"blank"`
	Instructions string             `json:"instructions,omitempty" file:"blank"`
	ReplyFormat  string             `json:"reply_format,omitempty"`
	Penalties    map[string]float64 `json:"penalties,omitempty"`
	AskCost      float64            `json:"ask_cost"`
	MaxTurns     int                `json:"max_turns" file:"required"`
	// MinRows may stand here in place of Cases.MinRows.
	MinRows  *int               `json:"min_rows,omitempty"`
	Cases    CasesDefinition    `json:"cases" file:"required"`
	Findings []ColumnDefinition `json:"findings" file:"required"`
	Actions  []ActionDefinition `json:"actions" file:"required"`
	States   []StateDefinition  `json:"states" file:"required"`
}

// CasesDefinition says where a table is, and which of its columns are no findings.
type CasesDefinition struct {
	File    string   `json:"file" file:"required" path:"true"` // CSV or Parquet
	State   string   `json:"state" file:"required"`
	Split   string   `json:"split,omitempty"`   // has "train" or "test"
	Holdout *float64 `json:"holdout,omitempty"` // in place of Split; default: DefaultHoldout
	Weight  string   `json:"weight,omitempty"`
	Family  string   `json:"family,omitempty"`
	// MinRows is the fewest training rows on which the oracle asks a question. The default is 1.
	MinRows *int `json:"min_rows,omitempty"`
}

// ColumnDefinition is a finding whose answer stands in one or several columns.
type ColumnDefinition struct {
	Name    string    `json:"name" file:"required"`
	Text    string    `json:"text,omitempty"`
	Columns []string  `json:"columns,omitempty"` // default: Name
	Cuts    []float64 `json:"cuts,omitempty"`    // between the bins of a number
	Cost    *float64  `json:"cost,omitempty"`
	Known   bool      `json:"known,omitempty"`
}

func (c ColumnDefinition) columns() []string {
	if c.Columns == nil {
		return []string{c.Name}
	}
	return c.Columns
}

// task returns the keys that a hand-written environment has too.
func (d *TableDefinition) task() Definition {
	return Definition{
		Name:         d.Name,
		Description:  d.Description,
		Instructions: d.Instructions,
		ReplyFormat:  d.ReplyFormat,
		Penalties:    d.Penalties,
		AskCost:      d.AskCost,
		MaxTurns:     d.MaxTurns,
		Actions:      d.Actions,
		States:       d.States,
		Findings: mapped(d.Findings, func(c ColumnDefinition) FindingDefinition {
			return FindingDefinition{Name: c.Name, Text: c.Text, Cost: c.Cost, Known: c.Known}
		}),
	}
}

func (d *TableDefinition) minRows() int { return *cmp.Or(d.Cases.MinRows, d.MinRows, new(1)) }

// usedColumn is a column that a definition names, and where it does so.
type usedColumn struct {
	name string
	at   document.Path
}

func (d *TableDefinition) usedColumns() []usedColumn {
	at := document.At("cases").At
	used := []usedColumn{{d.Cases.State, at("state")}}
	optional := []usedColumn{
		{d.Cases.Split, at("split")},
		{d.Cases.Weight, at("weight")},
		{d.Cases.Family, at("family")},
	}
	for _, column := range optional {
		if column.name != "" {
			used = append(used, column)
		}
	}
	for i, finding := range d.Findings {
		for _, name := range finding.columns() {
			used = append(used, usedColumn{name, document.At("findings", i)})
		}
	}
	return used
}

// validate returns the first fault that shows without the table.
func (d *TableDefinition) validate() error {
	task := d.task()
	at := document.At("cases").At
	switch {
	case d.Cases.Split != "" && d.Cases.Holdout != nil:
		return at("holdout").Errorf("the rows are held out by either `split` or `holdout`")
	case d.Cases.MinRows != nil && d.MinRows != nil:
		return document.At("min_rows").Errorf("`cases` has it too; keep one")
	}
	return cmp.Or(
		task.validateTask(),
		document.Within(at("holdout"), valueOr(d.Cases.Holdout, DefaultHoldout), 0, 0.9),
		document.Within(at("min_rows"), d.minRows(), 1, sheet.MaxRows),
		d.validateStateNames(),
		d.validateBins(),
		d.validateColumns(),
	)
}

// columnsOfAmounts lists those whose numbers count by their size, and not by their spelling.
func (d *TableDefinition) columnsOfAmounts() (names []string) {
	if d.Cases.Weight != "" {
		names = append(names, d.Cases.Weight)
	}
	for _, finding := range d.Findings {
		if len(finding.Cuts) > 0 {
			names = append(names, finding.columns()...)
		}
	}
	return names
}

func (d *TableDefinition) validateStateNames() error {
	keys := mapped(d.States, func(s StateDefinition) string { return sheet.Fold(s.Name) })
	for i, key := range keys {
		if first := slices.Index(keys, key); first < i {
			return document.At("states", i, "name").Errorf("a table cannot tell it from %q", d.States[first].Name)
		}
	}
	return nil
}

func (d *TableDefinition) validateBins() error {
	for i, finding := range d.Findings {
		at := document.At("findings", i)
		cuts := finding.Cuts
		switch {
		case len(finding.columns()) == 0:
			return at.At("columns").Errorf("needs at least one column")
		case len(cuts) > MaxValues-2:
			return at.At("cuts").Errorf("%d cuts are over the limit of %d", len(cuts), MaxValues-2)
		case !slices.IsSorted(cuts) || len(slices.Compact(slices.Clone(cuts))) < len(cuts):
			return at.At("cuts").Errorf("each must be higher than the one before")
		}
	}
	return nil
}

func (d *TableDefinition) validateColumns() error {
	users := map[string]document.Path{}
	for _, column := range d.usedColumns() {
		if strings.TrimSpace(column.name) == "" {
			return column.at.Errorf("a column's name must not be empty")
		}
		if user, used := users[sheet.Fold(column.name)]; used {
			return column.at.Errorf("the column %s is used by %s already", column.name, user)
		}
		users[sheet.Fold(column.name)] = column.at
	}
	return nil
}
