// Command customenv writes an environment in Go, and runs a study on it. Run it
// from this folder.
package main

import (
	"context"
	"log"
	"os"

	"github.com/rewardlab/rewardlab/analysis"
	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/sweep"
)

func run(ctx context.Context, dir string) (*analysis.Study, error) {
	env, err := newTitrate()
	if err != nil {
		return nil, err
	}
	study, err := sweep.Load("study.yaml", sweep.LoadOptions{Envs: []envs.Env{env}})
	if err != nil {
		return nil, err
	}
	if _, err := study.Run(ctx, sweep.Options{Dir: dir}); err != nil {
		return nil, err
	}
	return analysis.Load(dir)
}

func main() {
	study, err := run(context.Background(), "runs/titrate")
	if err == nil {
		err = study.Export(os.Stdout, analysis.ExportOptions{Table: "verdicts", Format: "markdown"})
	}
	if err != nil {
		log.Fatal(err)
	}
}
