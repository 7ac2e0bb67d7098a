package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/rewardlab/rewardlab/internal/app/rubrics"
	"github.com/rewardlab/rewardlab/internal/records/storing"
)

func rubricsCommand(program Options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rubrics",
		Short: "Write, judge, filter and check rubrics with language models",
		Long: `RUBRICS is a file of HealthBench JSON Lines, or a study whose reward has a rubric term.
SOURCE is a file of JSON Lines, a folder that eval or serve has filled, or an environment,
of which episodes are then scripted.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(generateCommand(program), judgeCommand(program), filterCommand(program), checkCommand())
	return cmd
}

// graderFlags name a model that is asked for JSON.
type graderFlags struct {
	endpointFlags
	maxTokens int
	noSchema  bool
}

func (f *graderFlags) add(cmd *cobra.Command, prefix, role string) {
	f.endpointFlags.add(cmd, prefix, role)
	cmd.Flags().IntVar(&f.maxTokens, prefix+"max-tokens", 1024, "in one of its replies")
	cmd.Flags().BoolVar(
		&f.noSchema, prefix+"no-schema", false, "do not ask its server to hold replies to a JSON Schema",
	)
}

func (f *graderFlags) grader(calls *callFlags) (rubrics.Model, error) {
	client, err := f.client(calls)
	if err != nil {
		return rubrics.Model{}, err
	}
	grader := rubrics.Model{
		Client:      client,
		MaxTokens:   f.maxTokens,
		Concurrency: calls.concurrency,
		NoSchema:    f.noSchema,
	}
	return grader, atLeast(f.prefix+"max-tokens", f.maxTokens, 1)
}

const resumeCalls = "the calls that finished are remembered, so the same command goes on from there"

// checkOutput refuses to write over an input.
func checkOutput(out string, inputs ...string) error {
	if out == "" {
		return errors.New("--out must name the file to write")
	}
	target, err := os.Stat(out)
	if err != nil {
		return nil // There is nothing to write over.
	}
	if target.IsDir() {
		return fmt.Errorf("--out %s is a folder; name a file", out)
	}
	for _, input := range inputs {
		source, err := os.Stat(input)
		if err == nil && os.SameFile(source, target) {
			return fmt.Errorf("--out %s is also an input; choose another file", out)
		}
	}
	return nil
}

func writeExamples(path string, examples []rubrics.Example) error {
	text, err := rubrics.Marshal(examples)
	if err != nil {
		return failed(err)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return failed(err)
	}
	return failed(storing.ReplaceFile(path, text))
}
