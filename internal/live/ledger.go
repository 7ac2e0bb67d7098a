package live

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/samber/lo"
	"github.com/tidwall/gjson"

	"github.com/rewardlab/rewardlab/envs"
)

// ledger holds an environment to its word: one case and the same moves must always have one result. The
// episodes of a group share their case, so training goes on testing that.
type ledger struct {
	results map[digest]result     // by an episode's history
	groups  map[uint64]envs.Group // by a case's Detail
}

func newLedger() *ledger {
	return &ledger{results: map[digest]result{}, groups: map[uint64]envs.Group{}}
}

func (l *ledger) forget() {
	clear(l.results)
	clear(l.groups)
}

// difference says how two plays of the same moves have differed.
type difference struct {
	turn int
	what string
}

func (d difference) Error() string {
	return "is not repeatable, so it draws by chance without its seed, or keeps something between episodes: " +
		d.String()
}

func (d difference) String() string {
	return fmt.Sprintf("at %s, %s", lo.Ternary(d.turn == 0, "the reset", fmt.Sprint("step ", d.turn)), d.what)
}

func (l *ledger) enter(e *episode) error {
	earlier, isKnown := l.results[e.history]
	if !isKnown {
		l.results[e.history] = e.result
	} else if what := earlier.differenceFrom(&e.result); what != "" {
		return difference{turn: len(e.moves), what: what}
	}
	if !e.done {
		return nil
	}
	if group := lo.ValueOr(l.groups, e.Detail, e.group); group != e.group {
		return fmt.Errorf("put one case in the groups %v and %v; `group` must depend on the case alone, "+
			"and not on the moves", group, e.group)
	}
	l.groups[e.Detail] = e.group
	return nil
}

// differenceFrom is empty if the two agree.
func (r *result) differenceFrom(later *result) string {
	const was = "%s was %.200v, and then %.200v"
	isSame := func(a, b float64) bool { return math.Abs(a-b) <= 1e-9*max(math.Abs(a), 1) }
	switch {
	case r.observation != later.observation:
		a, b := gjson.Parse(readable(r.observation)), gjson.Parse(readable(later.observation))
		path, first, second := firstDifference("the observation", a, b)
		return fmt.Sprintf(was, path, first, second)
	case !isSame(r.reward, later.reward):
		return fmt.Sprintf(was, "the reward", fmt.Sprint(r.reward), fmt.Sprint(later.reward))
	case r.done != later.done:
		return "the episode ended once, and went on once"
	case !isSame(r.value, later.value):
		return fmt.Sprintf(was, "the value", fmt.Sprint(r.value), fmt.Sprint(later.value))
	case !r.done && !slices.Equal(r.open, later.open):
		return fmt.Sprintf(was, "the list of open actions", fmt.Sprint(r.open), fmt.Sprint(later.open))
	default:
		return ""
	}
}

// firstDifference finds the smallest part in which two observations differ.
func firstDifference(path string, a, b gjson.Result) (where, first, second string) {
	keys, inA := partsOf(a)
	otherKeys, inB := partsOf(b)
	if slices.Equal(keys, otherKeys) {
		for i, key := range keys {
			if inA[i].Raw != inB[i].Raw {
				return firstDifference(path+"["+key+"]", inA[i], inB[i])
			}
		}
	}
	return path, a.Raw, b.Raw
}

func partsOf(whole gjson.Result) (keys []string, parts []gjson.Result) {
	if whole.Type != gjson.JSON {
		return nil, nil
	}
	for key, part := range whole.ForEach {
		keys = append(keys, cmp.Or(key.Raw, strconv.Itoa(len(keys))))
		parts = append(parts, part)
	}
	return keys, parts
}
