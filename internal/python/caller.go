package python

import "fmt"

// caller is a worker that has loaded a reward function.
type caller struct {
	*Worker
	names     *names // of its last request
	takesText bool
}

func startCaller(f *Function, seed uint32) (*caller, error) {
	var reply answer
	w, err := f.program.Start(greeting{Code: f.code, Signature: f.Signature, Seed: seed}, &reply)
	return &caller{Worker: w, takesText: reply.TakesText}, err
}

func (c *caller) score(r request) (*answer, error) {
	if r.Names == c.names {
		r.Names = nil
	} else {
		c.names = r.Names
	}
	if c.takesText {
		r.Dialogue = r.dialogues()
	}
	reply := new(answer)
	return reply, c.Ask(r, reply, func(episode int) string {
		if episode < 0 && len(r.Action) > 1 {
			return fmt.Sprintf("on a batch of %d episodes, the first: %s", len(r.Action), r.describe(0))
		}
		return "on the episode: " + r.describe(max(episode, 0))
	})
}
