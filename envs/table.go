package envs

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"path"
	"slices"
	"sync"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/base/numbering"
	"github.com/rewardlab/rewardlab/internal/base/sheet"
)

// Table is the rows that are an environment's cases. The environment's graph and its draws are
// of the training rows, and no held-out row has any effect on them.
type Table struct {
	Training *Rows
	HeldOut  *Rows // nil if the definition holds out none

	definition TableDefinition
	columns    *tableColumns
	rows       []row  // of both kinds
	hash       string // of those
	nodes      func() *tableNodes
}

// NewTable checks a definition, reads its table and builds its environment. It keeps d's slices
// and maps, which must not change afterwards.
func NewTable(d TableDefinition) (*AskCommit, error) {
	if err := d.validate(); err != nil {
		return nil, err
	}
	columns, err := readTable(&d)
	if err != nil {
		return nil, err
	}
	e := newAskCommit(d.task())
	err = e.setValues(mapped(columns.findings, func(f tableFinding) []string { return f.valueNames() }))
	if err != nil {
		return nil, err
	}
	e.addColumns(columns)
	t := &Table{definition: d, columns: columns, rows: columns.rows(&e.spec)}
	heldOut, training := lo.FilterReject(t.rows, func(r row, _ int) bool { return r.heldOut })
	t.Training = newRows(e, training)
	if len(heldOut) > 0 {
		t.HeldOut = newRows(e, heldOut)
	}
	if err := t.checkGroups(); err != nil {
		return nil, err
	}
	var numbers *numbering.Numbering
	numbers, e.tooLarge = t.number(e)
	t.nodes = sync.OnceValue(func() *tableNodes { return findNodes(t.Training, numbers, d.minRows()) })
	t.hash = t.hashRows()
	e.table = t
	e.population = t.Training.population
	e.spec.Version, err = digest([]any{e.definition.meaning(), d.minRows(), t.hash})
	return e, err
}

// addColumns adds the families and the network's inputs. Every finding counts as relevant.
func (e *AskCommit) addColumns(columns *tableColumns) {
	for _, name := range columns.families.valueNames() {
		e.spec.Families = append(e.spec.Families, Family{Name: name, Relevant: e.askable() | e.spec.Known})
	}
	next := int32(len(e.spec.Families))
	e.inputs = make([][][]int32, len(columns.findings))
	for f, finding := range columns.findings {
		e.inputs[f], next = finding.inputs(next)
	}
	e.spec.Inputs = int(next)
}

func (t *Table) checkGroups() error {
	for group := range All {
		if t.HeldOut != nil && t.HeldOut.Count(group) > 0 && t.Training.Count(group) == 0 {
			return document.At("cases", "split").Errorf("only held-out rows are of %s risk, so nothing can be learnt "+
				"of it; give some to training", group)
		}
	}
	return nil
}

// hashRows covers the binned columns in use and the split, however the file spells them.
func (t *Table) hashRows() string {
	hash := sha256.New()
	keys := func(c *codedColumn) []string { return mapped(c.values, func(a answer) string { return a.key }) }
	_, _ = fmt.Fprintf(hash, "%q\n", keys(t.columns.families))
	for _, finding := range t.columns.findings {
		_, _ = fmt.Fprintf(hash, "%q %q\n", keys(finding.codedColumn), mapped(finding.parts, keys))
	}
	var line []byte
	for _, r := range t.rows {
		line = append(line[:0], r.side()...)
		for _, word := range []uint64{
			uint64(r.Family), uint64(r.State), uint64(r.Findings), r.Detail, math.Float64bits(r.weight),
		} {
			line = binary.LittleEndian.AppendUint64(line, word)
		}
		hash.Write(line)
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}

// MinRows returns the fewest training rows on which the oracle asks a question.
func (t *Table) MinRows() int { return t.definition.minRows() }

// Copies counts the file's rows that were taken as copies of others, and not as cases of their own.
func (t *Table) Copies() int { return len(t.columns.states) - len(t.rows) }

// HasCodes reports whether some of its values differ only in their spelling, as 007 and 7 do.
func (t *Table) HasCodes() bool { return t.columns.hasCodes }

// HasFamilies reports whether a column gives each row's family.
func (t *Table) HasFamilies() bool { return t.definition.Cases.Family != "" }

// Stored returns a definition that gives the same environment without the original file. Its
// Cases.File is a relative path, at which it expects [Table.Parquet].
func (t *Table) Stored() TableDefinition {
	d := t.definition
	taken := mapped(d.usedColumns(), func(c usedColumn) string { return sheet.Fold(c.name) })
	unused := func(name string) string {
		for slices.Contains(taken, name) {
			name += "_"
		}
		return name
	}
	if d.Cases.Split == "" && t.HeldOut != nil {
		d.Cases.Holdout = nil
		d.Cases.Split = unused("split")
	}
	if d.Cases.Weight == "" && t.Copies() > 0 {
		d.Cases.Weight = unused("copies")
	}
	// The rows' hash leaves out how columns and values are named and spelt.
	columns := mapped(d.usedColumns(), func(c usedColumn) string { return c.name })
	states := mapped(d.States, func(s StateDefinition) string { return s.Name })
	names := []any{t.hash, columns, states, t.columns.families.valueNames()}
	for _, finding := range t.columns.findings {
		names = append(names, finding.valueNames())
	}
	d.Cases.File = path.Join("cases", fmt.Sprintf("%.8x.parquet", sha256.Sum256(fmt.Appendf(nil, "%q", names))))
	return d
}

// Parquet returns the binned columns in use and the split. It has nothing else of the original
// file, not even the order of its rows.
func (t *Table) Parquet() ([]byte, error) {
	d := t.Stored()
	columns := map[string][]string{}
	add := func(name string, cell func(row) string) {
		if name != "" {
			columns[name] = mapped(t.rows, cell)
		}
	}
	add(d.Cases.State, func(r row) string { return d.States[r.State].Name })
	add(d.Cases.Split, row.side)
	add(d.Cases.Weight, func(r row) string { return sheet.FormatNumber(r.weight) })
	add(d.Cases.Family, func(r row) string { return t.columns.families.text(r.place) })
	for _, finding := range t.columns.findings {
		for _, part := range finding.parts {
			add(part.name, func(r row) string { return part.text(r.place) })
		}
	}
	return sheet.Write(columns)
}
