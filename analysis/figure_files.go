package analysis

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/analysis/internal/figure"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/storing"
)

const figuresFolder = "figures"

// FigureOptions choose the width, title, labels, arms and metrics of figures, as a study's `figures` does.
type FigureOptions = records.Figures

// FigureOptions returns the study's own.
func (s *Study) FigureOptions() FigureOptions { return lo.FromPtr(s.manifest.Figures) }

// WriteFigures writes each figure of the report as SVG, PDF and PNG into the folder's `figures`,
// as the study has chosen, and removes those that the report no longer has. It returns their paths.
func (s *Study) WriteFigures() ([]string, error) {
	folder := filepath.Join(s.dir, figuresFolder)
	paths, err := s.writeFigures(folder, s.FigureOptions())
	if err != nil {
		return paths, err
	}
	return paths, s.removeOtherFigures(folder, paths)
}

// DrawFigures writes them with other options into any folder, from which it removes nothing.
func (s *Study) DrawFigures(folder string, options FigureOptions) (paths []string, err error) {
	arms := lo.UniqMap(s.manifest.Conditions, func(c records.Condition, _ int) string { return c.Arm })
	var metrics []string
	for _, env := range s.envs {
		metrics = lo.Union(metrics, lo.Map(env.drawable(), func(m measure, _ int) string { return m.column() }))
	}
	if err := options.Check(arms, metrics); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadOption, err)
	}
	return s.writeFigures(folder, options)
}

// UnusedLabels returns the words to replace that none of the figures last written had.
func (s *Study) UnusedLabels() []string { return s.unusedLabels }

func (s *Study) writeFigures(folder string, options FigureOptions) ([]string, error) {
	why, err := s.diagnoses()
	if err != nil {
		return nil, err
	}
	if _, err := options.Inches(); err != nil {
		return nil, err
	}
	words := newLabels(options.Labels)
	style := styleOf(options, words)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	var all []namedFigure
	for i, slug := range s.slugs() {
		all = append(all, s.envs[i].drawing(options, style, why).figures(slug)...)
	}
	byFile := func(a, b namedFigure) int { return strings.Compare(a.file, b.file) }
	var paths []string
	for _, made := range append(all, slices.SortedFunc(maps.Values(s.searchFigures(options.Arms, style)), byFile)...) {
		written, err := made.write(folder)
		paths = append(paths, written...)
		if err != nil {
			return paths, err
		}
	}
	s.unusedLabels = words.unused()
	return paths, nil
}

// removeOtherFigures removes the files that are named as our figures are, but for the
// current ones. A user's own files stay.
func (s *Study) removeOtherFigures(folder string, current []string) error {
	ours := regexp.MustCompile(fmt.Sprintf(`^((%s)-(%s)(\.\d+)?|search-\d+)\.(%s)$`,
		"ranking|heat|curves|weight|seeds|groups|asks|regret|episodes|models",
		strings.Join(s.slugs(), "|"),
		strings.Join(figure.Formats, "|")))
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if ours.MatchString(entry.Name()) && !slices.Contains(current, path) {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}

// write stores a figure in every format, and returns the paths.
func (f namedFigure) write(folder string) (paths []string, err error) {
	for _, format := range figure.Formats {
		path := filepath.Join(folder, f.file+"."+format)
		data, err := f.Render(format)
		if err != nil {
			return paths, fmt.Errorf("drawing %s: %w", path, err)
		}
		if err := storing.ReplaceFile(path, data); err != nil {
			return paths, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}
