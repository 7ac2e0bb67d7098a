package sweep

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/python"
	"github.com/rewardlab/rewardlab/rewards"
)

// This file reads the functions of a study's `python` terms. It runs none of them.

// isPython reports whether a term's name stands for a function in Python. A program that has
// registered a term of that name keeps its own.
func isPython(term string) bool {
	return term == python.TermName &&
		!slices.ContainsFunc(rewards.Definitions(), func(d rewards.Definition) bool { return d.Name == term })
}

// Terms lists the reward terms that a study may name.
func Terms() []rewards.Definition {
	terms := rewards.Definitions()
	if isPython(python.TermName) {
		terms = append(terms, python.Definition())
	}
	slices.SortFunc(terms, func(a, b rewards.Definition) int { return cmp.Compare(a.Name, b.Name) })
	return terms
}

// functionReader reads each function once, so that all of a study's conditions have the same text.
type functionReader map[string]*python.Function

func (r functionReader) read(terms rewards.Settings) error {
	for _, label := range slices.Sorted(maps.Keys(terms)) {
		entry := terms[label]
		if !isPython(cmp.Or(entry.Term, label)) {
			continue
		}
		key, err := json.Marshal(entry.Options)
		if err == nil && r[string(key)] == nil {
			r[string(key)], err = python.Load(entry.Options)
		}
		if err != nil {
			return document.At(label).Wrap(err)
		}
		entry.Builder = r[string(key)]
		entry.Options = r[string(key)].Identity()
		terms[label] = entry
	}
	return nil
}

// locateFunctions makes the path of each function absolute, so that the study.yaml of a results
// folder still finds it.
func (d *design) locateFunctions() error {
	variants := append([]variant{d.variant}, d.arms...)
	namesFile := fileNamers(variants)
	for _, v := range variants {
		for i, a := range v.layer {
			if _, isText := a.value.(string); !isText || !namesFile(a) {
				continue
			}
			absolute, err := a.source.AbsolutePath()
			if err != nil {
				return err
			}
			v.layer[i].value = absolute
		}
	}
	return d.refuseSweptFunctions(variants, namesFile)
}

// fileNamers returns a test of whether an assignment gives the function of a `python` term.
func fileNamers(variants []variant) func(assignment) bool {
	labels := map[string]bool{python.TermName: isPython(python.TermName)}
	for _, v := range variants {
		for _, a := range v.layer {
			term, _ := a.value.(string)
			if a.isRewardField("term") && isPython(term) {
				labels[a.path[1]] = true
			}
		}
	}
	return func(a assignment) bool { return a.isRewardField("function") && labels[a.path[1]] }
}

func (d *design) refuseSweptFunctions(variants []variant, namesFile func(assignment) bool) error {
	axes := slices.Clone(d.robustness.grid)
	for _, v := range variants {
		axes = append(axes, v.grid...)
	}
	for _, axis := range axes {
		if namesFile(axis.values[0]) {
			return axis.values[0].source.Errorf("a path cannot be part of a label; give each function an arm")
		}
	}
	return nil
}
