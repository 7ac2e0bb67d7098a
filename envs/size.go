package envs

import (
	"fmt"
	"math"
)

// maxGraphBytes bounds the memory of an exact solution.
const maxGraphBytes = 1.5 * (1 << 30)

// bytesPerNode is what the solver and the built-in rewards keep for a node: a
// value, an action, an entropy and a best expected utility.
const bytesPerNode = 25

// checkSize refuses a graph of so many states and further bytes, and says what they come from.
func checkSize(states, bytes float64, cause string) error {
	bytes += states * bytesPerNode
	if bytes > maxGraphBytes {
		return fmt.Errorf(
			"too large to solve: %.3g information states, from %s, would need %.3g GiB; the limit is %g GiB",
			states,
			cause,
			math.Ceil(bytes/(1<<30)*10)/10,
			maxGraphBytes/(1<<30),
		)
	}
	return nil
}
