package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/rewardlab/rewardlab/analysis"
)

// figureFlags have `report` draw figures for a paper, in place of the report.
type figureFlags struct {
	folder, width         string
	title                 bool
	labels, arms, metrics []string
}

var figureFlagNames = []string{"figures", "width", "title", "label", "arms", "metrics"}

func (f *figureFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.folder, "figures", "",
		"write only figures, to this `folder`; with any flag for figures, DIR/paper by default")
	flags.StringVar(&f.width, "width", "",
		"draw figures untitled, at this `width`: column, page, or a length such as 8.5cm or 219pt")
	flags.BoolVar(&f.title, "title", false, "give figures their titles, whatever the width")
	flags.StringArrayVar(&f.labels, "label", nil, "in figures, replace some words by others, as `OLD=NEW`; repeatable")
	flags.StringSliceVar(&f.arms, "arms", nil, "draw only these `arms`, in this order")
	flags.StringSliceVar(&f.metrics, "metrics", nil, "draw these `metrics`, as in value,value_high,cost")
	for _, name := range figureFlagNames {
		cmd.MarkFlagsMutuallyExclusive(name, "out")
		cmd.MarkFlagsMutuallyExclusive(name, "json")
	}
}

func (f *figureFlags) areGiven(cmd *cobra.Command) bool {
	return slices.ContainsFunc(figureFlagNames, cmd.Flags().Changed)
}

func (f *figureFlags) draw(cmd *cobra.Command, study *analysis.Study, dir string) error {
	options, err := f.over(cmd, study.FigureOptions())
	if err != nil {
		return err
	}
	folder := cmp.Or(f.folder, filepath.Join(dir, "paper"))
	paths, err := study.DrawFigures(folder, options)
	if errors.Is(err, analysis.ErrBadOption) {
		return err
	}
	if err != nil {
		return folderError(err)
	}
	caller.reply.Data = paths
	showNotices(study)
	note("Wrote %s to %s.", plural(len(paths), "file"), folder)
	warnOfUnusedLabels(study)
	return nil
}

// over returns a study's options, with each flag that is given in its key's place.
func (f *figureFlags) over(cmd *cobra.Command, options analysis.FigureOptions) (analysis.FigureOptions, error) {
	options.Width = cmp.Or(f.width, options.Width)
	if cmd.Flags().Changed("title") {
		options.Title = &f.title
	}
	options.Arms = lo.CoalesceSliceOrEmpty(f.arms, options.Arms)
	options.Metrics = lo.CoalesceSliceOrEmpty(f.metrics, options.Metrics)
	options.Labels = lo.Assign(options.Labels)
	for _, label := range f.labels {
		words, replacement, found := strings.Cut(label, "=")
		if !found {
			return options, fmt.Errorf(`--label %s: expected OLD=NEW, as in "credit=Dense credit"`, label)
		}
		options.Labels[strings.TrimSpace(words)] = strings.TrimSpace(replacement)
	}
	return options, nil
}

func warnOfUnusedLabels(study *analysis.Study) {
	for _, words := range study.UnusedLabels() {
		warn(fmt.Sprintf("no figure has the words %q, so their label is unused", words))
	}
}
