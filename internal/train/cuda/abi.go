// Package cuda trains many runs at once on an NVIDIA GPU, one thread block for
// each. The kernels are in kernel/; they know an environment and a reward only
// as tables.
//
// Only driver_cuda.go needs the build tag cuda, cgo and the driver.
package cuda

import (
	"reflect"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/rewards"
)

// This file holds the structs that the kernels read. kernel/abi.h is generated
// from it by `make ptx`.

// ptr is the device address of an array of T.
type ptr[T any] uint64

func (p ptr[T]) at(i int) ptr[T] { return p + ptr[T](i*sizeOf[T]()) }

func (ptr[T]) target() reflect.Type { return reflect.TypeFor[T]() }

func sizeOf[T any]() int { return int(reflect.TypeFor[T]().Size()) }

const (
	threads = 256 // in a block
	// blocksPerProcessor is what the kernels' registers allow. While one block
	// waits at a barrier, the other computes.
	blocksPerProcessor = 2
	maxLayers          = 9
	maxTileRows        = 64

	// A job's fault is the index of a term that was not finite, or one of these.
	faultDiverged  = 1 << 30
	faultEmptyBand = faultDiverged + 1
	faultNone      = faultDiverged + 2

	// MaxScreenRounds bounds the search for cases in the band. Each round draws as many cases as an update has.
	MaxScreenRounds = 16
)

// launch is the argument of both kernels.
type launch struct {
	Env     environment
	Net     net
	Layout  layout
	Cloning Cloning
	Scratch ptr[uint8] // Layout.ScratchBytes for each block
	Jobs    ptr[job]
	Count   int32
	Next    int32 // the first job that no block has taken
	From    int32 // train makes the updates From to To-1
	To      int32
}

// environment is an ask-then-commit environment.
type environment struct {
	Families, Findings, Commits, States, MaxTurns int32
	// Questions counts the findings that are not known, which come first.
	Questions int32
	Known     uint64
	// An outcome is a finding with one of its values.
	Outcomes int32
	Fields   ptr[field] // by finding

	// Inputs counts the network's, as envs.Spec does. MostOnes of them can be 1 at once.
	Inputs, MostOnes int32
	// ListsInputs is 0 if the findings are all yes or no, and none is known. Else each outcome has
	// a stretch of InputList.
	ListsInputs int32
	InputStarts ptr[int32]
	InputList   ptr[int32]

	GroupCount  int32
	Groups      [envs.All]int32 // those that have cases
	Bounds      [envs.All + 1]int32
	Classes     ptr[caseClass] // these three are an envs.Population
	Cumulative  ptr[float64]
	Tails       ptr[float64]
	Costs       ptr[float64] // by finding
	Utility     ptr[float64] // by state and commit
	StateGroups ptr[int32]
	Relevant    ptr[uint64] // findings, by family
	Hedges      uint64      // commits
	// Oracle has in each row the oracle's action; for each commit, 1 if it is an
	// unsupported escalation; and the novice's cumulative odds of each commit.
	Oracle table
}

// field is a numbering.Field.
type field struct {
	Mask                        uint64
	Shift, Values, FirstOutcome int32
}

type caseClass struct {
	Known, Findings, Detail uint64
	Family, State           int32
}

// table has a row of numbers for each node of a graph. Equal rows are kept once.
type table struct {
	// These four are a numbering.Numbering.
	Digits    ptr[digits] // by family
	Noise     ptr[uint64]
	Later     ptr[uint64] // one family's after another's
	Questions int32
	// Listed counts the Ranks, which are those of the nodes. It is 0 if every rank is a node.
	Listed int32
	Ranks  ptr[uint64]

	Rows   ptr[int32] // by node
	Values ptr[float64]
	Width  int32
}

// digits is a numbering.Family, whose classes are a stretch of its table's Noise.
type digits struct {
	First, Tracked       uint64
	FirstNoise, EndNoise int32
}

// term is a reward term. A row holds the reward of each column (a commit, or a
// question with its answer), state, and value of the Hidden findings.
type term struct {
	Table   table
	Columns ptr[int32] // of the questions, by family and outcome
	Hidden  uint64
	Weights [2]rewards.Ramp // in even and in odd updates
	// Judged is 1 if the term is a rubric whose single criteria matter. Its table then has the true score.
	Judged int32
	Rubric rubric
}

// rubric is a rewards.Rubric.
type rubric struct {
	// Met is laid out as its term's table is. Each number's bits are the criteria that are met.
	Met                          table
	Applies                      ptr[uint64]  // by family and state
	Points                       ptr[float64] // by criterion
	Positive                     uint64
	FalsePositive, FalseNegative float64
}

// layer is Rows rows of weights and one of biases. Stride pads each by four
// floats, which spreads a column over the banks of shared memory.
type layer struct {
	Rows, Cols, Stride int32
	Offset             int32 // in the weights, in floats
	Outputs            int32 // in near memory, in bytes: a tile of rows, Stride apart
}

type net struct {
	Layers [maxLayers]layer
	Depth  int32
	Size   int32 // in floats
}

// layout gives the byte offsets of a block's arrays. The near ones are in shared
// memory if they fit, and otherwise at the start of the block's scratch.
type layout struct {
	Shared      int32 // 1 if they fit
	TileRows    int32 // how many rows go through the network together
	MaxEpisodes int32
	SlotBits    int32
	InputsWidth int32

	Weights, Gradient, Slopes, Inputs, Legal, Entropy, Users, Slots, Leaders int32

	Episodes, Views, Decisions, LogProbs, Returns, Moments, Demonstrations int64
	// These are for screening: the chosen groups, and the saturated criteria of those and of the cases last tried.
	Groups, Saturated, TriedSaturated int64
	ScratchBytes                      int64
}

// Cloning holds the constants of the warm start.
type Cloning struct {
	Rate                               float64
	Batch, NoviceEpisodes, NoviceSteps int32
	ExploitShare                       float32
}

// The choices that the kernels have. [Settings] give one by its position in its list.
var (
	Teachers  = []string{"none", "novice", "oracle"}
	Schedules = []string{"joint", "two_phase"}
	Samplings = []string{"natural", "balanced"}
	Scalings  = []string{"group", "batch", "none"}
	LossTypes = []string{"dapo", "grpo", "dr_grpo", "cispo", "sapo"}

	Estimators   = []string{"grpo", "rloo", "reinforce_plus_plus", "reinforce_plus_plus_baseline"}
	Aggregations = []string{"sum_then_normalize", "normalize_then_sum"}
	RatioLevels  = []string{"token", "sequence"}
	Schedulers   = []string{"constant", "linear", "cosine"}
)

// The positions that the kernels must tell apart.
const (
	teacherNone   = 0
	teacherOracle = 2
	scaleGroup    = 0
	scaleBatch    = 1
	lossGrpo      = 1
	lossDrGrpo    = 2
	lossCispo     = 3
	lossSapo      = 4

	estimatorGrpo              = 0
	estimatorRloo              = 1
	estimatorReinforce         = 2
	estimatorReinforceBaseline = 3
	schedulerLinear            = 1
	schedulerCosine            = 2
)

// Settings are a condition's settings, as numbers.
type Settings struct {
	KeepHigh, LearningRate, Gamma, EpsilonLow, EpsilonHigh, Tolerance float64
	Temperature, Beta, EntropyCoef                                    rewards.Ramp

	Teacher, Demonstrations, CloneSteps                       int32
	TwoPhase, Updates, Cases, CasePool, Balanced, Generations int32
	Estimator, Scaling, ByTerm                                int32
	LossType, CorrectKL, EpisodeRatios                        int32
	Iterations, Scheduler, WarmupSteps                        int32
	EvalEvery, EvalCases, EvalSamples                         int32

	// The training aids. Without a band, its ends are infinite.
	BandLow, BandHigh, DropSaturated, TemperatureGrowth, MaxTemperature float64
	Screens, ScreenTries, DropZeroStd, Stages                           int32

	Stop [envs.MaxActions]float32 // the novice's, by turn
}

// job is one run. Its arrays of results are filled as it goes.
type job struct {
	Settings  Settings
	Seed      int64
	Terms     ptr[term]
	TermCount int32

	Progress progress

	Start       ptr[float32] // weights: the initial ones, until warm_start has run
	State       ptr[float32] // between launches: the weights, Adam's moments and any checkpoints
	Stats       ptr[Stats]   // by update
	TermMeans   ptr[float64] // by update and term
	Tallies     ptr[Tally]   // by evaluation and risk group
	Checkpoints ptr[float32] // weights, by evaluation
}

// progress is the part of a job that the kernels change.
type progress struct {
	Fault, FaultUpdate int32
	AdamSteps          int32 // since the last restart
	Restarts           int32
	// The best checkpoint had this reward, after so many updates. The policy that screens cases had had so many.
	BestReward                float64
	BestUpdates, JudgeUpdates int32
}

// A job's State has these networks, one after another. Only a run of several stages has the last two.
const (
	stateWeights = iota
	stateFirstMoment
	stateSecondMoment
	stateBest  // the best checkpoint so far
	stateJudge // the first policy of the stage
)

// Stats describe one update.
type Stats struct {
	Reward, RewardStd, EqualShare, Value, Asks, KL, Entropy, GradNorm float64
	Groups, Temperature                                               float64
}

// Tally sums the sampled episodes of one risk group in one evaluation.
type Tally struct {
	Value, OracleValue, Cost float64
	Squares                  float64 // of each case's mean value

	Correct, Graded, Supported, Premature, OverGathered, Hedged, Unsupported int32
	ByAsks                                                                   [envs.MaxActions]int32
}

// view is what the policy sees, and the action taken there.
type view struct {
	Asked, Present, Memory uint64
	Family, Stage, Action  int16
}

// episode is the state of one episode in a rollout.
type episode struct {
	View               view
	Findings, Detail   uint64
	State              int32
	Number, Generation int32 // the address of its draws
	Slot, Row          int32
	Steps              int32 // taken so far
	Live               int32
	Graded             int32
	Learnt             int32 // 1 unless a training aid has dropped its group
	// Verdicts counts the draws that its judges have made. Passed has the criteria of the last that it passed.
	Verdicts int32
	Passed   uint64
	// Reward is the episode's value in an evaluation.
	Reward, Advantage, Weight float64
	// Tally is what one term has paid, and later the sum of the episode's log ratios.
	Tally float64
}

// group is a case that screening has chosen.
type group struct {
	Findings, Detail       uint64
	Family, State, Dropped int32
}
