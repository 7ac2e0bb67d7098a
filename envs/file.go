package envs

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/rewardlab/rewardlab/internal/base/document"
)

// Parse reads an environment file: a [Workflow] if it has `tickets` or `tiers`, and
// else an [AskCommit]. The path of any `cases` starts from the file's folder. Errors name
// file, line and key.
func Parse(file string, data []byte) (Env, error) {
	root, err := document.Parse(file, data)
	if err != nil {
		return nil, err
	}
	return Build(root)
}

// Build is [Parse] for a file that has been parsed, or for a part of one.
func Build(root *document.Value) (Env, error) {
	switch root.Subject() {
	case document.Workflow:
		return asEnv(document.Build(root, NewWorkflow))
	case document.Table:
		return asEnv(document.Build(root, NewTable))
	default:
		return asEnv(document.Build(root, New))
	}
}

// asEnv keeps a nil pointer from becoming an Env that is not nil.
func asEnv[E Env](env E, err error) (Env, error) {
	if err != nil {
		return nil, err
	}
	return env, nil
}

// digest hashes a definition from which the prose has been removed.
func digest(definition any) (string, error) {
	data, err := json.Marshal(definition)
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8]), err
}
