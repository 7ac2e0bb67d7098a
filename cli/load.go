package cli

import (
	"fmt"

	"github.com/rewardlab/rewardlab/internal/app/rubrics"
	"github.com/rewardlab/rewardlab/sweep"
)

const setUsage = "change a key of the study, as `KEY=VALUE`; may be repeated"

// loadStudy loads a study with the changes of --set, and prints its warnings.
func (o Options) loadStudy(name string, set []string) (*sweep.Study, error) {
	return withWarnings(sweep.Load(name, sweep.LoadOptions{Set: set, Envs: o.Envs}))
}

// loadStudyOrEnv also takes an environment, as the study of it that has all the defaults.
func (o Options) loadStudyOrEnv(name string, set []string) (*sweep.Study, error) {
	return withWarnings(sweep.LoadStudyOrEnv(name, sweep.LoadOptions{Set: set, Envs: o.Envs}))
}

func withWarnings(study *sweep.Study, err error) (*sweep.Study, error) {
	if err != nil {
		return nil, err
	}
	warn(study.Warnings...)
	return study, nil
}

// loadRubrics reads a file of rubrics, or takes the criteria of a study's first rubric term.
func (o Options) loadRubrics(name string) ([]rubrics.Example, error) {
	if rubrics.IsLines(name) {
		return rubrics.ReadExamples(name, true)
	}
	study, err := o.loadStudyOrEnv(name, nil)
	if err != nil {
		return nil, err
	}
	if err := study.Conditions[0].Task().RefuseLive("rubrics"); err != nil {
		return nil, err
	}
	examples, err := rubrics.FromStudy(study)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if examples == nil {
		return nil, fmt.Errorf("%s has no rubric term; a file of rubrics ends in .jsonl", name)
	}
	return examples, nil
}
