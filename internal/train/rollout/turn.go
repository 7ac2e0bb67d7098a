package rollout

import (
	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/kernels"
	"github.com/rewardlab/rewardlab/internal/base/philox"
	"github.com/rewardlab/rewardlab/internal/train/agent"
)

// turnsPerBlock is how many turns one block of Philox serves: it has four words.
const turnsPerBlock = 4

// turn is where the episodes of a rollout stand.
//
// What an episode picks, and whether it ends, is random, and a processor that guesses a branch
// wrongly loses more time than a step takes. So the loops here count instead of branching.
type turn struct {
	live   []episode
	picks  []kernels.Pick // one for each live episode
	blocks [][4]uint32    // their random words

	// These have an entry for each path.
	paths []path
	views []agent.View
	rows  []int32

	branches []branch

	nextPaths []path
	nextViews []agent.View
}

// episode is an episode that has not ended.
type episode struct {
	number int32 // in the queue
	path   int32
	branch int32 // that it has picked in this turn
	block  int32
}

// path is where some live episodes of a case stand.
type path struct {
	caseNumber int32
	move, step int32 // the last of each that led here
	// The picked actions have, in their order, the branches from firstBranch on.
	firstBranch int32
	picked      envs.Set
}

// branch is an action that some episodes of a path have picked.
type branch struct {
	from   int32
	action int32
	to     int32 // the next turn's path, if it goes on
	goesOn int32 // 1 or 0
}

func newTurn(episodes int) turn {
	return turn{
		live:      make([]episode, 0, episodes),
		picks:     make([]kernels.Pick, episodes),
		blocks:    make([][4]uint32, episodes),
		paths:     make([]path, 0, episodes),
		views:     make([]agent.View, 0, episodes),
		rows:      make([]int32, episodes),
		branches:  make([]branch, 0, episodes),
		nextPaths: make([]path, 0, episodes),
		nextViews: make([]agent.View, 0, episodes),
	}
}

// drawBlocks gives each live episode the block of random words that holds this turn's.
// Under shared exploration an episode's address changes with its phase, so the blocks
// must then be drawn on every turn.
func (t *turn) drawBlocks(cases []Case, number int, shareExploration bool) {
	live := t.live
	paths := t.paths
	blocks := t.blocks[:len(live)]
	for i := range live {
		e := &live[i]
		c := &cases[paths[e.path].caseNumber]
		generation := e.number - c.firstEpisode
		if shareExploration && t.views[e.path].Phase == agent.Exploring {
			generation = 0
		}
		c.Draws.CountGeneration(&blocks[i], int(generation), number/turnsPerBlock)
		e.block = int32(i)
	}
	philox.Generate(blocks, cases[0].Draws.Seed)
}

// picksFor returns each live episode's row and random draw for a turn.
func (t *turn) picksFor(number int) []kernels.Pick {
	live := t.live
	picks := t.picks[:len(live)]
	rows := t.rows
	blocks := t.blocks
	word := number & (turnsPerBlock - 1)
	for i := range live {
		picks[i].Row = rows[live[i].path]
		picks[i].Draw = philox.Unit(blocks[live[i].block][word])
	}
	return picks
}

// fork lists the branches, by path and then by action.
func (t *turn) fork() {
	live := t.live
	picks := t.picks[:len(live)]
	paths := t.paths
	for i := range live {
		paths[live[i].path].picked |= 1 << (picks[i].Action & 63)
	}
	count := 0
	for i := range paths {
		paths[i].firstBranch = int32(count)
		count += paths[i].picked.Len()
	}
	branches := t.branches[:count]
	t.branches = branches
	for i := range live {
		e := &live[i]
		action := picks[i].Action
		from := &paths[e.path]
		earlier := from.picked & (1<<(action&63) - 1)
		e.branch = from.firstBranch + int32(earlier.Len())
		b := &branches[e.branch]
		b.from = e.path
		b.action = action
	}
}

// follow takes each episode down its branch, notes that move as its last, and drops the
// episodes that end there. The branches have made the moves from firstMove on.
func (t *turn) follow(lastMoves []int32, firstMove int32) {
	live := t.live
	branches := t.branches
	remaining := 0
	for _, e := range live {
		b := &branches[e.branch]
		lastMoves[e.number] = firstMove + e.branch
		kept := &live[remaining]
		kept.number = e.number
		kept.path = b.to
		kept.block = e.block
		remaining += int(b.goesOn)
	}
	t.live = live[:remaining]
	t.paths, t.nextPaths = t.nextPaths, t.paths
	t.views, t.nextViews = t.nextViews, t.views
}
