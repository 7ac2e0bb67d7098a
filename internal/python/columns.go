package python

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/dialogue"
)

// columns are a batch of episodes, as columns.py reads them. They name things by their indices. Numbers are packed
// as in memory, which spares both sides more time than most functions take.
type columns struct {
	// asked has the questions of one episode after another, and askedEnds where each episode's end.
	asked     integers
	askedEnds integers
	action    integers
	correct   []byte
	state     integers
	family    integers
	findings  words
	// values have an index for each finding of each episode. They are empty if all findings are yes or no.
	values  integers
	utility words
	cost    words

	// These are for a function that takes text. The dialogue has indices of the texts, and ends as asked does.
	texts        []string
	dialogue     integers
	dialogueEnds integers
}

// These take 32 bits a number, and 64.
type (
	integers []byte
	words    []byte
)

func (c *integers) add(number int) { *c = binary.NativeEndian.AppendUint32(*c, uint32(number)) }
func (c integers) count() int      { return len(c) / 4 }
func (c *words) add(bits uint64)   { *c = binary.NativeEndian.AppendUint64(*c, bits) }

func (c *columns) inOrder() [][]byte {
	return [][]byte{
		c.asked, c.askedEnds, c.action, c.correct, c.state, c.family, c.findings, c.values, c.utility, c.cost,
		c.dialogue, c.dialogueEnds,
	}
}

// set uses the memory of the last batch again.
func (c *columns) set(spec *envs.Spec, episodes []envs.Episode) {
	*c = columns{
		asked: c.asked[:0], askedEnds: c.askedEnds[:0], action: c.action[:0], correct: c.correct[:0],
		state: c.state[:0], family: c.family[:0], findings: c.findings[:0], values: c.values[:0],
		utility: c.utility[:0], cost: c.cost[:0], dialogue: c.dialogue[:0], dialogueEnds: c.dialogueEnds[:0],
	}
	values := lo.Ternary(spec.Named() == 0, 0, len(spec.Findings))
	for i := range episodes {
		e := &episodes[i]
		given := e.Final.Case
		for _, action := range e.Actions {
			if spec.Actions[action].Role == envs.Question {
				c.asked.add(spec.Actions[action].Finding)
			}
		}
		c.askedEnds.add(c.asked.count())
		c.action.add(e.Final.Action)
		c.correct = append(c.correct, byte(spec.States[given.State].Correct>>e.Final.Action&1))
		c.state.add(given.State)
		c.family.add(given.Family)
		c.findings.add(uint64(given.Findings))
		for finding := range values {
			c.values.add(spec.Value(given, finding))
		}
		c.utility.add(math.Float64bits(e.Final.Utility))
		c.cost.add(math.Float64bits(costOf(spec, e)))
	}
}

// addDialogues narrates the episodes that have no words of their own. Those of a group that act alike are told once.
func (c *columns) addDialogues(game *dialogue.Game, episodes []envs.Episode) {
	type telling struct {
		actions  []int
		dialogue integers
	}
	told := map[*envs.Transition]telling{}
	indices := map[string]int{}
	for _, e := range episodes {
		earlier, isTold := told[e.Final]
		switch begin := len(c.dialogue); {
		case e.Dialogue != nil:
			c.addTexts(e.Dialogue, indices)
		case isTold && slices.Equal(earlier.actions, e.Actions):
			c.dialogue = append(c.dialogue, earlier.dialogue...)
		default:
			c.addTexts(game.Narrate(e), indices)
			told[e.Final] = telling{actions: e.Actions, dialogue: c.dialogue[begin:]}
		}
		c.dialogueEnds.add(c.dialogue.count())
	}
}

func (c *columns) addTexts(texts []string, indices map[string]int) {
	for _, text := range texts {
		index, isListed := indices[text]
		if !isListed {
			index = len(c.texts)
			indices[text] = index
			c.texts = append(c.texts, text)
		}
		c.dialogue.add(index)
	}
}
