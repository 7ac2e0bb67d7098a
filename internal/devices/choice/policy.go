package choice

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/kernels"
	"github.com/rewardlab/rewardlab/internal/dialogue"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/teacher"
	"github.com/rewardlab/rewardlab/results"
)

// Policy is one adapter of the worker's model, as an [agent.Policy] and an [agent.Reader]. Its
// batch has a row for each distinct transcript.
type Policy struct {
	worker  *Worker
	env     envs.Sight
	form    *dialogue.Choices
	device  string
	adapter int
	err     error // why a clone could not be made

	plan agent.Plan
	// These have an entry for each row, but that the last two are nil until they are needed.
	decisions         []decision
	logProbs          [][]float32
	referenceLogProbs [][]float32
	rowOf             map[decision]int32
}

// Device names the hardware and the precision that the model runs in.
func (p *Policy) Device() string { return p.device }

// Begin implements [agent.Actor].
func (p *Policy) Begin(plan agent.Plan) {
	p.plan = plan
	p.decisions = nil
	p.logProbs = nil
	p.referenceLogProbs = nil
	p.rowOf = map[decision]int32{}
	p.worker.turnsOf = nil
}

// Predict implements [agent.Actor].
func (p *Policy) Predict(views []agent.View, rows []int32) error {
	histories := make([][]*envs.Transition, len(views))
	if p.plan.Past != nil {
		histories = p.plan.Past.Histories()
	}
	first := len(p.decisions)
	for i, view := range views {
		rows[i] = p.add(view, histories[i])
	}
	added, err := p.predict(p.adapter, p.decisions[first:], p.worker.turnsOf == p)
	p.logProbs = append(p.logProbs, added...)
	if len(added) > 0 {
		p.worker.turnsOf = p
	}
	return err
}

// add returns the row of a decision, which is new unless the batch has an equal one.
func (p *Policy) add(view agent.View, history []*envs.Transition) int32 {
	d := decision{Legal: view.Phase.Allowed(p.env.Legal(view.State), p.env.Spec().Questions())}
	d.Case, d.Reply = p.form.Transcript(history, view.State)
	if view.Phase == agent.Exploiting {
		d.Reply += dialogue.DecideNow
	}
	row, known := p.rowOf[d]
	if !known {
		row = int32(len(p.decisions))
		p.rowOf[d] = row
		p.decisions = append(p.decisions, d)
	}
	return row
}

func (p *Policy) predict(adapter int, decisions []decision, goesOn bool) ([][]float32, error) {
	if p.err != nil || len(decisions) == 0 {
		return nil, p.err
	}
	reply, err := p.worker.ask(request{
		Op:          "predict",
		Adapter:     adapter,
		Decisions:   decisions,
		Temperature: p.plan.Temperature,
		GoesOn:      goesOn,
	})
	if err != nil {
		return nil, err
	}
	return reply.LogProbs, nil
}

// Sample implements [agent.Actor]. As in the compact network, a draw gets the first action
// whose cumulative probability passes it.
func (p *Policy) Sample(picks []kernels.Pick) {
	for i := range picks {
		picks[i].Action = int32(p.locate(picks[i].Row, float64(picks[i].Draw)))
	}
}

func (p *Policy) locate(row int32, draw float64) int {
	cumulative := 0.0
	for action := range p.decisions[row].Legal.All() {
		cumulative += math.Exp(float64(p.logProbs[row][action]))
		if cumulative > draw {
			return action
		}
	}
	return p.Likeliest(row) // Rounding has left the sum under 1.
}

// Likeliest implements [agent.Reader].
func (p *Policy) Likeliest(row int32) int {
	legal := p.decisions[row].Legal
	best := legal.First()
	for action := range legal.All() {
		if p.logProbs[row][action] > p.logProbs[row][best] {
			best = action
		}
	}
	return best
}

// Greedy implements [agent.Actor]. With no past to read, the model is told the view's evidence
// along with the case.
func (p *Policy) Greedy(view agent.View) (int, error) {
	p.Begin(agent.Plan{Episodes: 1, Temperature: 1})
	if err := p.Predict([]agent.View{view}, []int32{0}); err != nil {
		return 0, err
	}
	return p.Likeliest(0), nil
}

// Assess implements [agent.Policy].
func (p *Policy) Assess(choices []agent.Choice) (assessment agent.Assessment, err error) {
	if p.referenceLogProbs == nil {
		p.referenceLogProbs, err = p.predict(reference, p.decisions, false)
	}
	if p.logProbs == nil && err == nil {
		p.logProbs, err = p.predict(p.adapter, p.decisions, false)
	}
	if err != nil {
		return assessment, err
	}
	for _, c := range choices {
		assessment.LogProbs = append(assessment.LogProbs, p.logProbs[c.Row][c.Action])
		assessment.ReferenceLogProbs = append(assessment.ReferenceLogProbs, p.referenceLogProbs[c.Row][c.Action])
		assessment.Entropies = append(assessment.Entropies, entropy(p.logProbs[c.Row]))
	}
	return assessment, nil
}

// entropy may sum over every label, since an illegal one is given as 0.
func entropy(logProbs []float32) (nats float32) {
	for _, logProb := range logProbs {
		nats -= float32(math.Exp(float64(logProb))) * logProb
	}
	return nats
}

// Learn implements [agent.Policy]. It sums the choices' slopes by row, and leaves out the rows
// that have none.
func (p *Policy) Learn(choices []agent.Choice, slopes agent.Slopes, learningRate float64) (float64, error) {
	step := request{Op: "learn", Adapter: p.adapter, Temperature: p.plan.Temperature, LearningRate: learningRate}
	entropySlopes := slopes.Entropies
	if len(entropySlopes) == 0 {
		entropySlopes = make([]float32, len(choices))
	}
	places := map[int32]int{}
	for i, c := range choices {
		if slopes.LogProbs[i] == 0 && entropySlopes[i] == 0 {
			continue
		}
		place, known := places[c.Row]
		if !known {
			place = len(step.Decisions)
			places[c.Row] = place
			step.Decisions = append(step.Decisions, p.decisions[c.Row])
			step.Slopes = append(step.Slopes, make([]float32, len(p.form.Labels())))
			step.EntropySlopes = append(step.EntropySlopes, 0)
		}
		step.Slopes[place][c.Action] += slopes.LogProbs[i]
		step.EntropySlopes[place] += entropySlopes[i]
	}
	if slices.ContainsFunc(append(slices.Concat(step.Slopes...), step.EntropySlopes...), isNotFinite) {
		return 0, errDiverged("the loss is no longer finite")
	}
	p.logProbs = nil
	reply, err := p.worker.ask(step)
	if err != nil {
		return 0, err
	}
	return reply.GradientNorm, nil
}

func isNotFinite(x float32) bool { return math.IsNaN(float64(x)) || math.IsInf(float64(x), 0) }

// Imitate implements [teacher.Pupil]. The loss is minus the mean log probability of the actions.
func (p *Policy) Imitate(examples []teacher.Example, learningRate float64) error {
	p.Begin(agent.Plan{Episodes: len(examples), Temperature: 1, Learning: true})
	choices := make([]agent.Choice, len(examples))
	for i, example := range examples {
		choices[i] = agent.Choice{Row: p.add(example.View, example.History), Action: example.Action}
	}
	slopes := slices.Repeat([]float32{-1 / float32(len(examples))}, len(examples))
	_, err := p.Learn(choices, agent.Slopes{LogProbs: slopes}, learningRate)
	return err
}

// Clone implements [agent.Policy]. If the worker fails, the clone's first prediction says so.
func (p *Policy) Clone() agent.Policy {
	clone := &Policy{worker: p.worker, env: p.env, form: p.form, device: p.device}
	reply, err := p.worker.ask(request{Op: "clone", Adapter: p.adapter})
	clone.err = err
	if err == nil {
		clone.adapter = reply.Adapter
	}
	return clone
}

// Weights implements [agent.Policy]. It has none, since an adapter is stored by [Policy.Save].
func (p *Policy) Weights() []results.Tensor { return nil }

// Save writes the adapter into a folder, as PEFT does, and beside it the prompt that it learnt under.
func (p *Policy) Save(folder string) error {
	saved, err := p.worker.ask(request{Op: "save", Adapter: p.adapter, Folder: folder})
	if err != nil {
		return err
	}
	texts := p.form.Prompt()
	texts.Opening = saved.Opening
	prompt, err := json.MarshalIndent(texts, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, "prompt.json"), append(prompt, '\n'), 0o666)
}
