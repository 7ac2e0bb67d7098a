package python

import (
	"fmt"
	"math"
	"os"
	"sync/atomic"
	"time"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/probe"
	"github.com/rewardlab/rewardlab/rewards"
)

// maxTableEntries take 256 MB.
const maxTableEntries = 1 << 25

// table holds a function's reward for each commit at each node of the environment's graph, on
// each hidden state and each value of the hidden findings that it reads.
type table struct {
	env          envs.Interview
	graph        envs.Graph
	reads        envs.Reads
	commits      int
	hiddenValues int       // the combinations of those findings
	rewards      []float64 // NaN for None

	abstains bool
	// refutation is set once the function has paid an episode something else.
	refutation atomic.Pointer[error]
}

func (s *scorer) tabulate() (*table, error) {
	env, isInterview := s.task.Env().(envs.Interview)
	switch {
	case !s.function.Deterministic:
		return nil, fmt.Errorf("%w: it has deterministic: false", rewards.ErrNotExact)
	case !isInterview:
		return nil, fmt.Errorf("%w in an environment that is written in Go", rewards.ErrNotExact)
	}
	found, err := s.habit()
	if err != nil {
		return nil, err
	}
	if found.evidence != "" {
		return nil, fmt.Errorf("%w: %s", rewards.ErrNotExact, found.evidence)
	}

	calls := &memory{scorer: s, remembered: map[string]float64{}}
	defer s.explainDelay(calls).Stop()
	reads, err := calls.findReads(env)
	if err != nil {
		return nil, err
	}
	t, err := newTable(env, reads)
	if err != nil {
		return nil, fmt.Errorf("%w: it singles out %d findings, and %w",
			rewards.ErrNotExact, (reads.Seen | reads.Hidden).Len(), err)
	}
	if err := t.fill(calls); err != nil {
		return nil, err
	}

	// Scoring the first trial again checks the table, and finds a function that has drifted.
	s.inUse.Store(t)
	episodes := probe.Sample(s.task, fingerprintEpisodes)
	return t, s.Score(make([]float64, len(episodes)), episodes)
}

// explainDelay tells a user who has been waiting for a while what for.
func (s *scorer) explainDelay(calls *memory) *time.Timer {
	return time.AfterFunc(20*time.Second, func() {
		fmt.Fprintf(os.Stderr, "Calling %s on every kind of episode, for the exact audit: %d so far, of at most %d. "+
			"`deterministic: false` leaves that out.\n", s.function.code, calls.calls.Load(), maxCalls)
	})
}

func newTable(env envs.Interview, reads envs.Reads) (*table, error) {
	graph, err := env.Graph(reads)
	if err != nil {
		return nil, fmt.Errorf("is %w", err)
	}
	t := &table{env: env, graph: graph, reads: reads, commits: len(env.Utilities()[0])}
	t.hiddenValues = int(min(env.Spec().Combinations(reads.Hidden), maxTableEntries))
	entries := float64(graph.Len()*t.commits*len(env.Spec().States)) * env.Spec().Combinations(reads.Hidden)
	if entries > maxTableEntries {
		return nil, fmt.Errorf("would have %.2g entries; the limit is %.2g", entries, float64(maxTableEntries))
	}
	t.rewards = make([]float64, int(entries))
	return t, nil
}

func (t *table) reward(step *envs.Transition) float64 {
	if !step.Done {
		return 0
	}
	paid := t.rewards[t.index(step)]
	if math.IsNaN(paid) {
		return 0
	}
	return paid
}

// check refutes the table if it does not hold what some episodes have really earned. Episodes in
// a model's own words are not what it stands for.
func (t *table) check(episodes []envs.Episode, earned []float64) {
	for i, e := range episodes {
		if e.Dialogue != nil {
			continue
		}
		listed := t.rewards[t.index(e.Final)]
		if !probe.SameReward(listed, earned[i]) {
			err := fmt.Errorf("%w: it gave %g for %s; and %g for an episode that a solver cannot tell from that one",
				rewards.ErrNotExact, earned[i], describe(t.env.Spec(), &e), listed)
			t.refutation.CompareAndSwap(nil, &err)
			return
		}
	}
}

func (t *table) index(commit *envs.Transition) int {
	index := t.graph.Node(commit.From)*t.commits + commit.Action
	index = index*len(t.env.Spec().States) + commit.Case.State
	return index*t.hiddenValues + t.env.Spec().Combination(commit.Case, t.reads.Hidden)
}

func (t *table) fill(calls *memory) error {
	if len(t.rewards) > maxCalls {
		if err := calls.checkAffordable(t.endings); err != nil {
			return err
		}
	}
	for episodes := range t.endings {
		earned, err := calls.score(episodes)
		if err != nil {
			return err
		}
		for i, reward := range earned {
			t.rewards[t.index(episodes[i].Final)] = reward
			t.abstains = t.abstains || math.IsNaN(reward)
		}
	}
	return nil
}

// endings yields an episode for each entry, in batches.
func (t *table) endings(yield func([]envs.Episode) bool) {
	const batch = 1024
	var episodes []envs.Episode
	for node := range t.graph.Len() {
		episodes = t.appendEndings(episodes, node)
		if len(episodes) < batch && node < t.graph.Len()-1 {
			continue
		}
		if !yield(episodes) {
			return
		}
		episodes = episodes[:0]
	}
}

// appendEndings appends each episode that commits at a node, with its questions in file order.
func (t *table) appendEndings(episodes []envs.Episode, node int) []envs.Episode {
	state, legal := t.graph.Visit(node)
	if legal == 0 {
		return episodes
	}
	classes := t.graph.Posterior(nil, state)
	finals := make([]envs.Transition, 0, len(classes)*t.commits)
	for commit := range t.commits {
		actions := make([]int, 0, state.Asked.Len()+1)
		for finding := range state.Asked.All() {
			actions = append(actions, t.commits+finding)
		}
		actions = append(actions, commit)
		for _, class := range classes {
			finals = append(finals, envs.Transition{Case: class.Case, From: state, Action: commit})
			final := &finals[len(finals)-1]
			t.env.Step(final)
			episodes = append(episodes, envs.Episode{Actions: actions, Final: final})
		}
	}
	return episodes
}
