package results

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// FormatVersion is the version of the folder layout and schemas written here.
const FormatVersion = 1

const (
	manifestFile = "manifest.json"
	studyFile    = "study.yaml"
)

// ErrForeign is wrapped by the errors for a folder that this version of rewardlab
// did not write and cannot read.
var ErrForeign = errors.New("no results folder")

// Manifest is a folder's manifest.json.
type Manifest struct {
	FormatVersion int    `json:"format_version"`
	Version       string `json:"version"` // of rewardlab
	Study         string `json:"study"`
	// Conditions are the labels of every condition ever run into the folder, in
	// the order of the study file.
	Conditions []string `json:"conditions"`
	Flags      Flags    `json:"flags"`
}

// Flags are the thresholds at which a run counts as failed in some way.
type Flags struct {
	CollapseShare  float64 `json:"collapse_share"`
	CollapseAsks   float64 `json:"collapse_asks"`
	RareCaseRegret float64 `json:"rare_case_regret"`
	HighRiskDrop   float64 `json:"high_risk_drop"`
}

// ReadManifest reads a folder's manifest, and refuses a format it does not know.
func ReadManifest(dir string) (Manifest, error) {
	var manifest Manifest
	path := filepath.Join(dir, manifestFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s is %w: %w", dir, ErrForeign, err)
	}
	if err != nil {
		return manifest, err
	}
	err = json.Unmarshal(data, &manifest)
	switch {
	case manifest.FormatVersion > FormatVersion:
		return manifest, fmt.Errorf("%s is %w of this release: it has format_version %d, and this rewardlab reads up to %d; upgrade it",
			dir, ErrForeign, manifest.FormatVersion, FormatVersion)
	case err != nil:
		return manifest, fmt.Errorf("%s is damaged: %w", path, err)
	case manifest.FormatVersion < 1:
		return manifest, fmt.Errorf("%s is %w: its %s has no format_version", dir, ErrForeign, manifestFile)
	}
	return manifest, nil
}
