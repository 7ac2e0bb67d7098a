package records

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/base/tables"
)

// adoptStudy makes a source's study file the folder's own if it has none, and else keeps a copy.
func (s *Store) adoptStudy(path string) error {
	own, err := os.ReadFile(filepath.Join(s.dir, studyFile))
	if err == nil {
		return s.keepStudy(path, own)
	}
	if errors.Is(err, fs.ErrNotExist) {
		own, err = os.ReadFile(path)
	}
	if err != nil {
		return err
	}
	return s.replace(studyFile, writeBytes(own))
}

// keepStudy copies a study file into the folder as study.HASH.yaml, unless there is
// none, or it is the folder's own.
func (s *Store) keepStudy(path string, own []byte) error {
	study, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && slices.Equal(study, own)) {
		return nil
	}
	if err != nil {
		return err
	}
	return s.replace(fmt.Sprintf("study.%.4x.yaml", sha256.Sum256(study)), writeBytes(study))
}

// StudyFiles lists a folder's study.yaml, and then the earlier studies that it keeps.
func StudyFiles(dir string) ([]string, error) {
	names, err := tables.ListFiles(dir)
	var paths []string
	for _, name := range slices.Backward(names) { // In reverse, "yaml" comes before any hash.
		kept, _ := filepath.Match("study.????????.yaml", name)
		if kept || name == studyFile {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths, err
}

// readStudy returns a folder's study.yaml, or nothing if it cannot be read.
func readStudy(dir string) []byte {
	study, _ := os.ReadFile(filepath.Join(dir, studyFile))
	return study
}

// seedsLine matches the line of a study.yaml that gives a count of seeds, or a list.
var seedsLine = regexp.MustCompile(`(?m)^seeds: (?:(\d+)|(\[.*\]))$`)

// withStoredSeeds adds to a study's seeds those of which its conditions have runs. The
// report pools all of them, and the study must rerun what the report shows.
func (s *Store) withStoredSeeds(study []byte, manifest Manifest) []byte {
	line := seedsLine.FindSubmatch(study)
	if line == nil || manifest.Unit == ByCase {
		return study
	}
	// One of the two is empty, and the other is as rewardlab wrote it.
	count, _ := strconv.Atoi(string(line[1]))
	listed := lo.RangeFrom[int64](0, count)
	_ = json.Unmarshal(line[2], &listed)

	all := lo.Keyify(listed)
	for _, label := range manifest.currentLabels() {
		maps.Copy(all, lo.Keyify(s.seeds[label]))
	}
	if len(all) == len(listed) {
		return study
	}
	text := strings.ReplaceAll(fmt.Sprint(slices.Sorted(maps.Keys(all))), " ", ", ")
	return seedsLine.ReplaceAllLiteral(study, []byte("seeds: "+text))
}

// keepSeedsListed mends study.yaml after runs of other seeds have been stored, as a merge
// or a second writer does. The folder's lock must be held.
func (s *Store) keepSeedsListed() error {
	manifest, err := ReadManifest(s.dir)
	if err != nil {
		return err
	}
	study := readStudy(s.dir)
	mended := s.withStoredSeeds(study, manifest)
	if bytes.Equal(mended, study) {
		return nil
	}
	return s.replace(studyFile, writeBytes(mended))
}

// EnvDefinitions returns each environment that a folder's studies define, by its name.
// The latest study's comes first.
func EnvDefinitions(dir string) map[string]*document.Value {
	definitions := map[string]*document.Value{}
	paths, _ := StudyFiles(dir) // A folder that cannot be listed defines none.
	for _, path := range slices.Backward(paths) {
		study, _ := os.ReadFile(path)
		maps.Copy(definitions, envDefinitions(study))
	}
	return definitions
}

// envDefinitions leaves out an environment that a study only names.
func envDefinitions(study []byte) map[string]*document.Value {
	definitions := map[string]*document.Value{}
	root, err := document.Parse(studyFile, study)
	if err != nil || root.Get("env") == nil {
		return definitions
	}
	for _, env := range root.Get("env").AsList() {
		if env.Get("name") != nil {
			definitions[env.Get("name").Text] = env
		}
	}
	return definitions
}

// casesFolder holds the tables of cases that a folder's studies name.
const casesFolder = "cases"

// adoptCases copies those of another folder. Each is named by its content.
func (s *Store) adoptCases(source string) error {
	names, err := tables.ListFiles(filepath.Join(source, casesFolder))
	if err != nil || len(names) == 0 {
		return err
	}
	if err := os.MkdirAll(filepath.Join(s.dir, casesFolder), 0o777); err != nil {
		return err
	}
	for _, name := range names {
		table, err := os.ReadFile(filepath.Join(source, casesFolder, name))
		if err == nil {
			err = s.replace(filepath.Join(casesFolder, name), writeBytes(table))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
