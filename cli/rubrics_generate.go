package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rewardlab/rewardlab/internal/app/rubrics"
)

type generateFlags struct {
	writer     graderFlags
	embedder   endpointFlags
	calls      callFlags
	seeds, out string
	similar    int
}

func generateCommand(program Options) *cobra.Command {
	var flags generateFlags
	cmd := &cobra.Command{
		Use:   "generate SOURCE --out FILE",
		Short: "Have a model write a rubric for each dialogue, after those of similar seed cases",
		Example: "  rewardlab rubrics generate exams --out exams.jsonl --base-url http://localhost:8000/v1 --model " +
			"my-model --embed-model my-embedder",
		Args: oneArgument("file of dialogues, results folder or environment"),
		RunE: func(_ *cobra.Command, args []string) error {
			return flags.generate(rubrics.Source{Name: args[0], Envs: program.Envs})
		},
	}
	flags.writer.add(cmd, "", "writes the rubrics")
	flags.embedder.add(cmd, "embed-", "embeds the cases")
	flags.calls.add(cmd)
	cmd.Flags().StringVar(
		&flags.seeds, "seeds", "", "`file` of seed cases with their rubrics (default: a few model-written ones)",
	)
	cmd.Flags().IntVar(&flags.similar, "similar", 3, "seed cases that the writer is shown")
	cmd.Flags().StringVar(&flags.out, "out", "", "`file` of JSON Lines to write")
	return cmd
}

func (f *generateFlags) generator(source string) (g rubrics.Generator, err error) {
	err = cmp.Or(
		checkOutput(f.out, source, f.seeds),
		atLeast("similar", f.similar, 1),
		f.calls.open(filepath.Dir(f.out), strings.TrimSuffix(filepath.Base(f.out), ".jsonl")+"."+requestsFile),
	)
	if err != nil {
		return g, err
	}
	g.Writer, err = f.writer.grader(&f.calls)
	if err != nil {
		return g, err
	}
	g.Embedder, err = f.embedder.beside(f.writer.endpointFlags).client(&f.calls)
	if err != nil {
		return g, err
	}
	g.Similar = f.similar
	if f.seeds == "" {
		g.Seeds, err = rubrics.Seeds()
	} else {
		g.Seeds, err = rubrics.ReadExamples(f.seeds, true)
	}
	return g, err
}

func (f *generateFlags) generate(source rubrics.Source) error {
	generator, err := f.generator(source.Name)
	if err != nil {
		return err
	}
	ctx, stop := interruptible()
	defer stop()
	dialogues, err := source.Dialogues(ctx)
	if err != nil {
		return err
	}
	display := &progressDisplay{name: f.writer.model, noun: "rubric", verb: "write"}
	count := display.counting(len(dialogues), func(i int) string { return dialogues[i].PromptID })
	examples, err := generator.Generate(ctx, dialogues, count)
	display.close()
	if err != nil {
		return stopped(ctx, err, resumeCalls)
	}
	if len(examples) > 0 {
		if err := writeExamples(f.out, examples); err != nil {
			return err
		}
		note("Wrote %s to %s, with %s.",
			plural(len(examples), "rubric"), f.out, plural(f.calls.cache.Made(), "model call"))
	}
	if len(examples) < len(dialogues) {
		return failed(fmt.Errorf("%d of %d dialogues got no rubric; %s",
			len(dialogues)-len(examples), len(dialogues), resumeCalls))
	}
	return nil
}
