package envs

// progress is the [InfoState.Memory] of a workflow. A ticket that has been submitted
// leaves only its price and its penalties behind, which keeps the graph small.
type progress uint64

// field locates a number in a progress: its lowest bit, then its width.
type field uint16

const (
	place     field = 0<<8 | 4  // in the queue, of the ticket in hand
	look      field = 4<<8 | 8  // which of that place's sets of cues it shows
	team      field = 12<<8 | 6 // these three hold a choice plus 1, or 0 before it is made
	priority  field = 18<<8 | 6
	reply     field = 24<<8 | 6
	loops     field = 30<<8 | 5
	reroutes  field = 35<<8 | 5
	overflows field = 40<<8 | 4
	spent     field = 44<<8 | 12
)

// choiceField returns team, priority or reply. They are of one width, and stand side by side.
func choiceField(stage Stage) field { return team + field(stage)*(priority-team) }

func (p progress) get(f field) int { return int(p >> (f >> 8 & 63) & (1<<(f&63) - 1)) }

func (p progress) add(f field, n int) progress { return p + progress(n)<<(f>>8&63) }

func (p progress) with(f field, n int) progress { return p.add(f, n-p.get(f)) }

func (p progress) choice(stage Stage) int { return p.get(choiceField(stage)) - 1 }

func (p progress) choose(stage Stage, choice int) progress {
	return p.with(choiceField(stage), choice+1)
}

// stage is the first that the ticket in hand has not been through.
func (p progress) stage() Stage {
	return Stage(min(p.get(team), 1) + min(p.get(priority), 1) + min(p.get(reply), 1))
}

func (p progress) spareUsed() int { return p.get(loops) + p.get(reroutes) }
