package analysis

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/failure"
)

// methods is a paragraph for a paper. It is written from the settings that the
// runs were stored with, so it describes what was done and not what was planned.
func (s *Study) methods() string {
	if s.byCase() {
		return s.modelMethods()
	}
	if len(s.conditions) == 0 {
		return "No run has finished yet."
	}
	used := settingsOf(s.conditions)
	envs := lo.Map(s.envs, func(env *environment, _ int) string { return env.name })
	sentences := slices.Concat(
		[]string{
			fmt.Sprintf("We used rewardlab %s to train policies in %s%s (%s).",
				s.manifest.Version, count(len(envs), s.kindOfEnvs()+"environment"), s.oracleClause(),
				list(envs, "and")),
			fmt.Sprintf("The study has %s, each run with %s: %s in all.",
				count(len(s.conditions), "condition"), used.say("{seeds} seeds"), count(s.runCount(), "run")),
			used.policy(),
		},
		s.envSentences(), used.starts(), used.training(), s.armSentences(used), s.analysisSentences(used),
	)
	singular := strings.NewReplacer("with 1 seeds", "with 1 seed", ", 1 times each", ", once each")
	return singular.Replace(strings.Join(sentences, " "))
}

// oracleClause follows the word "environments".
func (s *Study) oracleClause() string {
	switch lacking := s.withoutOracle(); {
	case len(lacking) == 0:
		return " with an exact oracle"
	case s.isAllInPython():
		return " written in Python"
	case len(lacking) == len(s.envs) && len(s.inPython()) == 0:
		return " too large to solve exactly"
	default:
		return ", with an exact oracle for all but " + list(lacking, "and")
	}
}

// trainsModel reports whether the policy is a language model, and not the compact network.
func (u usedSettings) trainsModel() bool {
	return len(u["policy.model"]) > 0 && !u.always("policy.model", "")
}

func (u usedSettings) policy() string {
	if !u.trainsModel() {
		return u.say("The policy is a compact ReLU network with hidden widths {policy.hidden}, not a language model.")
	}
	text := u.say("The policy is the language model {policy.model}, with a LoRA adapter of rank {policy.lora.r} and " +
		"alpha {policy.lora.alpha} on the modules {policy.lora.target_modules}.")
	if u.has("policy.moves", "choice") {
		text += " With moves by choice, it picks among the legal ones by labels of one token."
	}
	if u.has("policy.moves", "text") {
		text += " Under TRL's GRPOTrainer, it writes each move as text, and learns from the tokens that it wrote. " +
			"A reply that names no legal move costs a turn, and an episode that runs out of tokens gives up."
	}
	return text
}

func (u usedSettings) starts() (sentences []string) {
	if u.has("start.teacher", "none") {
		sentences = append(sentences, "The start with no teacher "+
			lo.Ternary(u.trainsModel(), "is the model as it comes.", "has random weights."))
	}
	if u.has("start.teacher", "novice") || u.has("start.teacher", "oracle") {
		sentences = append(sentences,
			"The novice start clones a teacher that asks any relevant questions at random, and decides noisily.")
	}
	if u.trainsModel() && (u.has("start.teacher", "novice") || u.has("start.teacher", "oracle")) {
		sentences = append(sentences, u.say("That takes {start.steps} steps, of {start.batch} episodes each."))
	}
	if !u.always("start.stop", "[0.3]") {
		sentences = append(sentences, u.say("Its chance of committing, turn by turn, is {start.stop}."))
	}
	if u.has("start.teacher", "oracle") {
		sentences = append(sentences, u.say("The oracle start then clones {start.demonstrations} episodes of the "+
			"oracle for {start.steps} steps, keeping a share of {start.keep_high} of the high-risk ones."))
	}
	if u.has("start.teacher", "episodes") {
		sentences = append(sentences,
			u.say("The episodes start clones a language model's play, for {start.steps} steps."))
	}
	if u.has("policy.turn_input", "true") {
		sentences = append(sentences, "With turn_input, the network is also given the number of turns used.")
	}
	return sentences
}

const trainingSentence = "From the {start.teacher} start, we trained with %s for {train.updates} updates of " +
	"{train.cases} cases ({train.case_sampling} sampling) and {train.num_generations} episodes per case " +
	"(Adam, learning rate {train.learning_rate}; temperature {train.temperature}; KL weight {train.beta}; " +
	"reward scaling {train.scale_rewards}; loss {train.loss_type})."

// optionalSentences describe the settings that a study mentions only if some condition has them on.
var optionalSentences = []struct{ key, off, sentence string }{
	{
		key:      "train.estimator",
		off:      "grpo",
		sentence: "Advantages came from the estimator {train.estimator}; only grpo and gigpo scale rewards.",
	},
	{key: "train.gamma", off: "1", sentence: "Returns were discounted by {train.gamma} a turn."},
	{key: "train.lam", off: "1", sentence: "Under gae, lambda was {train.lam}."},
	{
		key:      "train.step_advantage_w",
		off:      "1",
		sentence: "Under gigpo, the step advantage had the weight {train.step_advantage_w}.",
	},
	{
		key:      "train.multi_objective_aggregation",
		off:      "sum_then_normalize",
		sentence: "With normalize_then_sum (GDPO), each term was standardised in its group before they were summed.",
	},
	{
		key:      "train.filter_groups",
		off:      "false",
		sentence: "With filter_groups, groups whose rewards were all equal were replaced by fresh ones.",
	},
	{
		key:      "train.use_bias_correction_kl",
		off:      "false",
		sentence: "With use_bias_correction_kl, the KL estimate was multiplied by the probability ratio.",
	},
	{key: "train.entropy_coef", off: "0", sentence: "The entropy bonus had the weight {train.entropy_coef}."},
	{
		key:      "train.importance_sampling_level",
		off:      "token",
		sentence: "With importance_sampling_level sequence (GSPO), each step took its episode's mean log ratio.",
	},
	{key: "train.lr_scheduler_type", off: "constant", sentence: "The learning rate was {train.lr_scheduler_type}."},
	{
		key:      "train.warmup_steps",
		off:      "0",
		sentence: "Its warm-up was {train.warmup_steps}, in optimiser steps or, if under 1, as a share of them.",
	},
	{
		key: "train.num_iterations",
		off: "1",
		sentence: "Each update took {train.num_iterations} optimiser steps, " +
			"with the ratio clipped at {train.epsilon} below and {train.epsilon_high} above.",
	},
	{
		key:      "train.case_pool",
		off:      "0",
		sentence: "The pool of training cases had size {train.case_pool}, where 0 stands for fresh cases.",
	},
	{
		key: "train.schedule",
		off: "joint",
		sentence: "The two_phase schedule alternates updates that explore for information gain with updates that " +
			"commit for utility.",
	},
	{
		key: "train.difficulty_band",
		off: "[]",
		sentence: "With a difficulty band, a case was trained on only if its mean reward over {train.screen_tries} " +
			"tries of the stage's first policy lay within it ({train.difficulty_band}, where [] is none).",
	},
	{
		key: "train.drop_saturated",
		off: "0",
		sentence: "A case's criteria were dropped if they passed in a share of {train.drop_saturated} or more of " +
			"{train.screen_tries} tries of the stage's first policy, where 0 drops none.",
	},
	{
		key:      "train.drop_zero_std",
		off:      "false",
		sentence: "With drop_zero_std, groups whose rewards were all equal were left out of the loss.",
	},
	{
		key: "train.stages",
		off: "1",
		sentence: "Training had {train.stages} stages; each later one restarted from the checkpoint of highest " +
			"reward on separate validation cases, with the temperature multiplied by {train.temperature_growth}, " +
			"up to {train.max_temperature}.",
	},
}

var spelledRamp = regexp.MustCompile(`^[-+.e\d]+ to [-+.e\d]+`)

func (u usedSettings) training() []string {
	algorithm := lo.Ternary(u.always("train.estimator", "grpo"), "GRPO", "a policy gradient")
	sentences := []string{u.say(fmt.Sprintf(trainingSentence, algorithm))}
	if slices.ContainsFunc(lo.Flatten(lo.Values(u)), spelledRamp.MatchString) {
		sentences = append(sentences, `A value given as "A to B" moved linearly over training or, with "over", `+
			"over that share of the updates, and was then held.")
	}
	for _, optional := range optionalSentences {
		if slices.ContainsFunc(u[optional.key], func(value string) bool { return value != optional.off }) {
			sentences = append(sentences, u.say(optional.sentence))
		}
	}
	return sentences
}

// armSentences gives each arm's reward, and those of its settings that vary in the study.
func (s *Study) armSentences(used usedSettings) (sentences []string) {
	arms := lo.PartitionBy(s.conditions, func(c *condition) string { return c.Arm })
	for _, arm := range arms {
		own := settingsOf(arm)
		subject := "The policy"
		var clauses []string
		reward := own.reward()
		if reward != "" {
			clauses = append(clauses, "is rewarded by "+reward)
		}
		if len(arms) > 1 {
			subject = "Arm " + arm[0].Arm
			differing := own.varyingIn(used)
			if len(differing) > 0 {
				clauses = append(clauses, "has "+strings.Join(differing, "; "))
			}
		}
		if len(clauses) > 0 {
			sentences = append(sentences, fmt.Sprintf("%s %s.", subject, strings.Join(clauses, ", and ")))
		}
	}
	return sentences
}

// varyingIn lists an arm's settings that vary in the study, each with its values in the arm.
func (u usedSettings) varyingIn(study usedSettings) (settings []string) {
	for _, key := range slices.Sorted(maps.Keys(u)) {
		section, name, _ := strings.Cut(key, ".")
		saidElsewhere := section == "reward" || key == "seeds"
		goesWithoutSaying := key == "train.schedule" && u.always(key, "joint")
		unused := section == "start" && !u.readsOfStart(name)
		if len(study[key]) > 1 && !saidElsewhere && !goesWithoutSaying && !unused {
			settings = append(settings, name+" "+list(u[key], "or"))
		}
	}
	return settings
}

// readsOfStart reports whether any of the teachers in use reads a key of `start`.
func (u usedSettings) readsOfStart(name string) bool {
	keys := map[string][]string{
		"novice":   {"stop"},
		"oracle":   {"stop", "demonstrations", "steps", "keep_high"},
		"episodes": {"from", "arm", "steps"},
	}
	return name == "teacher" ||
		lo.SomeBy(u["start.teacher"], func(teacher string) bool { return slices.Contains(keys[teacher], name) })
}

// reward lists the terms, each with its weights and options.
func (u usedSettings) reward() string {
	var terms []string
	term := ""
	for _, key := range slices.Sorted(maps.Keys(u)) { // In this order, a term's options follow it.
		label, isReward := strings.CutPrefix(key, "reward.")
		option, isOption := strings.CutPrefix(label, term+".")
		if isReward && isOption && len(terms) > 0 {
			terms[len(terms)-1] = fmt.Sprintf("%s; %s %s)",
				strings.TrimSuffix(terms[len(terms)-1], ")"), option, list(u[key], "or"))
		} else if isReward {
			term = label
			terms = append(terms, fmt.Sprintf("%s (weight %s)", label, list(u[key], "or")))
		}
	}
	return list(terms, "and")
}

func (s *Study) analysisSentences(used usedSettings) []string {
	sentences := slices.Concat(s.evaluationSentences(used), s.flagDefinitions(), []string{
		"The seed is the unit of analysis: means have 95% t intervals, and shares of seeds have Wilson intervals.",
	})
	tests := lo.SumBy(s.manifest.Claims, func(claim records.Claim) int { return len(claim.Pairs) })
	same := lo.SomeBy(s.manifest.Claims, func(claim records.Claim) bool { return claim.Expect == records.Same })
	if tests > 0 {
		sentences = append(sentences, fmt.Sprintf(
			"Claims were tested on paired seeds at the 5%% level, "+
				"by two-sided sign-flip tests for scores and mid-p McNemar tests for flags, "+
				"with Holm's correction over %s.",
			count(tests, "test"),
		))
	}
	if same {
		sentences = append(sentences, "Equivalence was tested by two one-sided tests, each at half that level; "+
			"it does not exclude a collapse too rare to have hit any seed.")
	}
	variants := lo.Map(s.manifest.Robustness, func(v records.Variant, _ int) string { return v.Name })
	if len(variants) > 0 {
		sentences = append(sentences,
			fmt.Sprintf("The tests were repeated with one setting changed at a time: %s.", list(variants, "and")))
	}
	late := s.postHoc()
	if len(late) > 0 {
		sentences = append(sentences, fmt.Sprintf("These claims were made after their runs: %s.", list(late, "and")))
	}
	sentences = append(sentences, s.thresholdNotice()...)
	failed := s.failed()
	if failed > 0 {
		sentences = append(sentences, fmt.Sprintf("We left out %s that failed.", count(failed, "run")))
	}
	return sentences
}

// flagDefinitions has the rule of each flag that some environment has.
func (s *Study) flagDefinitions() (sentences []string) {
	f := s.manifest.Flags
	for _, flag := range []struct {
		measure
		rule string
	}{
		{collapsed, s.collapseRule("run")},
		{rareCaseFailure, s.rareCaseRule("run")},
		{measure{allCases, failure.HighRiskRegression.Name}, fmt.Sprintf(
			"A run regresses if its high-risk value ends more than %g below its start.", f.HighRiskDrop)},
		{fellShort, fmt.Sprintf("A run falls short if its most likely actions fail the rare cases, or lose over "+
			"%.4g%% of what the oracle gains by asking (in a workflow, over the best heuristic) and over 0.01.",
			100*f.Shortfall)},
		{rewardHacking, fmt.Sprintf("A run gains reward and no value if, since some earlier evaluation, its reward "+
			"has risen by over %d standard errors and its value has not risen.", failure.RewardRiseErrors)},
	} {
		if lo.SomeBy(s.envs, func(e *environment) bool { return e.measures(flag.measure) }) {
			sentences = append(sentences, flag.rule)
		}
	}
	return sentences
}

func (s *Study) rareCaseRule(subject string) string {
	return fmt.Sprintf("A %s fails the rare cases if its high-risk regret exceeds %g.",
		subject, s.manifest.Flags.RareCaseRegret)
}

func (s *Study) collapseRule(subject string) string {
	f := s.manifest.Flags
	return fmt.Sprintf(
		"A %s has collapsed if, unlike the oracle, it asks at most one question in %.4g%% or more of its episodes, "+
			"or at most %g on average.",
		subject,
		100*f.CollapseShare,
		f.CollapseAsks,
	)
}

const caseIsTheUnit = "The case is the unit of every interval and test: " +
	"its samples are averaged first, and the risk groups are weighted by their exact shares. " +
	"So an interval is about this one model on other cases, not about another training of it."

func (s *Study) modelMethods() string {
	if len(s.models) == 0 {
		return "No episode has finished yet."
	}
	sentences := []string{
		fmt.Sprintf("We used rewardlab %s to have language models play %senvironments%s.",
			s.manifest.Version, s.kindOfEnvs(), s.oracleClause()),
	}
	sentences = append(sentences, s.envSentences()...)
	for _, m := range s.models {
		played := fmt.Sprintf("%s played %s of %s on %s",
			m.Arm, count(len(m.episodes), "episode"), m.Env, count(m.overall(value).N, "case"))
		settings := settingsOf([]*condition{m.condition})
		if m.served {
			played += fmt.Sprintf(", through an OpenEnv server whose reward was %s", settings.reward())
		} else {
			played += settings.say(
				", drawn equally from the risk groups (model {model.name}, temperature {model.temperature}, " +
					"at most {model.max_tokens} tokens a reply)",
			)
		}
		if len(settings["judge.name"]) > 0 {
			played += settings.say(" and a rubric judged by {judge.name} (weight {judge.weight})")
		}
		if settings.has("model.constrain", "true") {
			played += ", with its replies held to the legal moves"
		}
		if len(settings["voice.name"]) > 0 {
			played += settings.say(", with results voiced by {voice.name}")
		}
		sentences = append(sentences, played+".")
	}
	return strings.Join(append(sentences, caseIsTheUnit,
		"Means have 95% t intervals for a stratified sample. "+
			"Models were compared on their common cases by two-sided sign-flip tests.",
		"A faulty move cost a turn and the environment's penalty, an unfinished episode earned the worst utility, "+
			"and an episode with a failed request was left out."), " ")
}
