package python

import (
	"fmt"
	"math"
	"time"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/rewards"
)

const (
	// maxTableEntries take 256 MB.
	maxTableEntries = 1 << 25
	// maxWait is the longest that probing, or filling a table, is expected to take before it is given up.
	maxWait = 30 * time.Second
)

// table holds a function's reward for each commit at each node of the environment's graph, on
// each hidden state and each value of the hidden findings that it reads.
type table struct {
	env          *envs.AskCommit
	graph        envs.Graph
	reads        envs.Reads
	commits      int
	hiddenValues int // the combinations of those findings
	rewards      []float64

	abstains bool
}

func (s *scorer) tabulate() (rewards.Table, error) {
	env, fromFile := s.oracle.Env().(*envs.AskCommit)
	switch {
	case !s.function.Deterministic:
		return rewards.Table{}, fmt.Errorf("%w: it has deterministic: false", rewards.ErrNotExact)
	case !fromFile:
		return rewards.Table{}, fmt.Errorf("%w in an environment that is written in Go", rewards.ErrNotExact)
	}
	if _, err := s.Fingerprint(); err != nil { // This starts a worker, so that the pace is of calls alone.
		return rewards.Table{}, err
	}
	reads, err := s.findReads(env)
	if err != nil {
		return rewards.Table{}, err
	}
	t, err := newTable(env, reads)
	if err != nil {
		return rewards.Table{}, fmt.Errorf("%w: it singles out %d findings, and %w",
			rewards.ErrNotExact, (reads.Seen | reads.Hidden).Len(), err)
	}
	err = t.fill(s)
	return rewards.Table{Reward: t.reward, Reads: reads, Abstains: t.abstains}, err
}

func newTable(env *envs.AskCommit, reads envs.Reads) (*table, error) {
	graph, err := env.Graph(reads)
	if err != nil {
		return nil, fmt.Errorf("is %w", err)
	}
	t := &table{env: env, graph: graph, reads: reads, commits: len(env.Definition().Actions)}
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
	return t.rewards[t.index(step)]
}

func (t *table) index(commit *envs.Transition) int {
	index := t.graph.Node(commit.From)*t.commits + commit.Action
	index = index*len(t.env.Spec().States) + commit.Case.State
	return index*t.hiddenValues + t.env.Spec().Combination(commit.Case, t.reads.Hidden)
}

func (t *table) fill(s *scorer) error {
	const batch = 1024
	pace := newPace()
	var episodes []rewards.Episode
	for node := range t.graph.Len() {
		episodes = t.appendEndings(episodes, node)
		if len(episodes) < batch && node < t.graph.Len()-1 {
			continue
		}
		if err := t.enter(s, episodes); err != nil {
			return err
		}
		if err := pace.check(node+1, t.graph.Len()); err != nil {
			return err
		}
		episodes = episodes[:0]
	}
	return nil
}

// appendEndings appends each episode that commits at a node, with its questions in file order.
func (t *table) appendEndings(episodes []rewards.Episode, node int) []rewards.Episode {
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
			episodes = append(episodes, rewards.Episode{Actions: actions, Final: final})
		}
	}
	return episodes
}

func (t *table) enter(s *scorer, episodes []rewards.Episode) error {
	earned := make([]float64, len(episodes))
	if err := s.Score(earned, episodes); err != nil {
		return err
	}
	for i, reward := range earned {
		if math.IsNaN(reward) {
			t.abstains = true
		} else {
			t.rewards[t.index(episodes[i].Final)] = reward
		}
	}
	return nil
}

// pace gives up work that is on course to take too long.
type pace struct{ began time.Time }

func newPace() pace { return pace{began: time.Now()} }

func (p pace) check(done, total int) error {
	const enoughToJudge = 2 * time.Second
	spent := time.Since(p.began)
	expected := spent.Seconds() * float64(total) / float64(done)
	if spent > enoughToJudge && expected > maxWait.Seconds() {
		return fmt.Errorf("%w: calling it on every kind of episode would take about %.0f s; the limit is %.0f s",
			rewards.ErrNotExact, expected, maxWait.Seconds())
	}
	return nil
}
