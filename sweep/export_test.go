package sweep

import "github.com/rewardlab/rewardlab/internal/base/document"

// StoreEachRunAlone makes a batch of every run.
func StoreEachRunAlone() { batchRows = 1 }

// LoadText loads a study whose relative paths start from dir.
func LoadText(text []byte, dir string, set ...string) (*Study, error) {
	root, err := document.Parse("study.yaml", text)
	if err != nil {
		return nil, err
	}
	return load(root, dir, LoadOptions{Set: set})
}
