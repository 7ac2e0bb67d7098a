package storing

// OmittedSettings holds the default of each setting that the first release lacked, by dotted
// key. A run's stored settings go into its id, so they leave such a key out at its default.
var OmittedSettings = map[string]any{
	"policy.turn_input":                 false,
	"policy.model":                      "",
	"policy.revision":                   "",
	"policy.moves":                      "choice",
	"policy.lora.r":                     8.0,
	"policy.lora.alpha":                 16.0,
	"policy.lora.target_modules":        []string{"all-linear"},
	"policy.labels":                     []string{},
	"policy.dtype":                      "auto",
	"policy.trust_remote_code":          false,
	"policy.micro_batch_tokens":         1024.0,
	"policy.launch":                     []string{},
	"start.stop":                        []float64{0.3},
	"start.batch":                       16.0,
	"start.from":                        "",
	"start.arm":                         "",
	"train.estimator":                   "grpo",
	"train.gamma":                       1.0,
	"train.lam":                         1.0,
	"train.step_advantage_w":            1.0,
	"train.multi_objective_aggregation": "sum_then_normalize",
	"train.filter_groups":               false,
	"train.use_bias_correction_kl":      false,
	"train.entropy_coef":                0.0,
	"train.importance_sampling_level":   "token",
	"train.lr_scheduler_type":           "constant",
	"train.warmup_steps":                0.0,
}
