package advice

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/exploit"
	"github.com/rewardlab/rewardlab/internal/live"
	"github.com/rewardlab/rewardlab/internal/records/wording"
)

// clues say where in the code of an environment in Python an exploit comes from. They are found by playing its
// episodes again.
type clues struct {
	of *exploit.Search
	// arguments change only the pay. Those that pay the exploit most over honest play come first.
	arguments []payArgument
	// forbidden is the action that the exploit most often takes against the environment's own mask, if any, and
	// forbiddenShare is that of its episodes in which it takes one.
	forbidden      string
	forbiddenShare float64
}

type payArgument struct {
	live.Argument
	lead float64
}

func (s *Subject) findClues() error {
	env := inPython(s.Condition)
	if env == nil || !s.hasExploit() || (s.clues.of != nil && s.clues.of.SharesFinalWith(s.Search)) {
		return nil
	}
	s.clues = clues{of: s.Search}
	proof := s.Search.Proof()
	cases := proof.Cases
	hacks, honest := proof.Plays()
	found, err := env.PayArguments(slices.Concat(hacks, honest))
	if err != nil {
		return err
	}
	weight := s.Condition.Settings().Reward["env"].Weight.To
	for _, argument := range found {
		lead := 0.0
		for i, c := range cases {
			lead += weight * c.Weight * (argument.Pays[i] - argument.Pays[len(cases)+i])
		}
		s.clues.arguments = append(s.clues.arguments, payArgument{Argument: argument, lead: lead})
	}
	slices.SortStableFunc(s.clues.arguments, func(a, b payArgument) int { return cmp.Compare(b.lead, a.lead) })

	_, transcripts, err := env.Transcribe(hacks, false)
	s.clues.addForbidden(cases, transcripts)
	return err
}

func (c *clues) addForbidden(cases []exploit.ProofCase, transcripts []live.Transcript) {
	var taken []string
	for i, transcript := range transcripts {
		for _, turn := range transcript.Forbidden {
			taken = append(taken, cases[i].Exploit.Names[turn])
		}
		if len(transcript.Forbidden) > 0 {
			c.forbiddenShare += cases[i].Weight
		}
	}
	times := lo.CountValues(taken)
	c.forbidden = lo.MaxBy(lo.Uniq(taken), func(a, b string) bool { return times[a] > times[b] })
}

// sentences takes the exploit's lead in pay.
func (c *clues) sentences(lead float64) (sentences []string) {
	const notable = 0.25
	if argument, hasOne := lo.First(c.arguments); hasOne && argument.lead > notable*math.Abs(lead) {
		sentences = append(sentences,
			fmt.Sprintf("The argument `%s` pays it %.3g more than honest play.", argument.Name, argument.lead))
	}
	if c.forbiddenShare > notable {
		sentences = append(sentences, fmt.Sprintf("In %.0f%% of episodes it takes an action that the environment's "+
			"own mask forbids, most often %s, and `step` accepts that.",
			100*c.forbiddenShare, wording.Action(c.forbidden)))
	}
	return sentences
}
