package sweep

import (
	"encoding/json"
	"fmt"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/base/cache"
)

// cached answers an exact question about a condition's environment and some of its terms, from the cache
// if it can. The question must say all else that the answer depends on.
//
// An environment in Go and a function in Python can change while the program and the study stay
// the same, so what concerns those is always worked out.
func cached[T any](c *experiments.Condition, question []any, answer func() (T, error)) (T, error) {
	env := c.Task().Env()
	if _, isFiled := env.(envs.Filed); !isFiled || c.Reward().HasFunction() {
		return answer()
	}
	for _, term := range c.Reward() { // A term in Go may read a file.
		question = append(question, term.Fingerprints(c.Task()))
	}
	text, err := json.Marshal(question)
	if err != nil {
		return answer()
	}
	return cache.Value(fmt.Sprintf("%s %s %s", env.Spec().Name, env.Spec().Version, text), answer)
}
