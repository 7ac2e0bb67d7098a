// Package slurm owns a study's jobs on a cluster: an array of shards, and a report after
// it. It sizes the array, writes the scripts and submits them. It schedules nothing itself.
package slurm

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Plan is a study cut into the tasks of an array. Its paths are absolute.
type Plan struct {
	Name    string
	Study   string // the study file
	Dir     string // the results folder
	Log     string // the folder for scripts and logs
	Program string // the rewardlab that writes the report
	Trainer string // the rewardlab that the tasks run
	Tasks   int    // how many the study is cut into
	Indices []int  // the tasks that have work left, rising
	CPUs    int    // of each task
	GPUs    int    // of each task
	// OneProcess says that a task trains one run at a time on all its GPUs, through a launcher.
	OneProcess bool
	SameModel  bool // The tasks are given --same-model.
	// Throttle, unless 0, is the most tasks that run at once.
	Throttle int
	// Options are for sbatch, each as one word; see [Option]. ReportOptions are for the report's job alone.
	Options, ReportOptions []string
}

// mostTasks keeps an array modest, unless its size is asked for.
const mostTasks = 100

// ModelTasks gives each seed of a language model a process of its own, whose arms share their start.
func (p Plan) ModelTasks(seeds int) int {
	return min((seeds+p.shardsOfATask()-1)/p.shardsOfATask(), mostTasks)
}

func (p Plan) shardsOfATask() int {
	if p.OneProcess {
		return 1
	}
	return max(p.GPUs, 1)
}

// DefaultTasks gives each task enough runs to be worth its start.
func (p Plan) DefaultTasks(runs int) int {
	const (
		runsPerCPU = 64
		runsPerGPU = 4096
	)
	runsPerTask := max(runsPerCPU*p.CPUs, runsPerGPU*p.GPUs)
	return min((runs+runsPerTask-1)/runsPerTask, mostTasks)
}

// Job is a script, with the options that it also states.
type Job struct {
	Options []string
	body    string
	path    string // where the script is written
}

// Array returns the job that trains. A task that is requeued, or submitted again,
// trains only what its shard lacks.
func (p Plan) Array() Job {
	array := "--array=" + ranges(p.Indices)
	if p.Throttle > 0 {
		array += "%" + strconv.Itoa(p.Throttle)
	}
	options := []string{array, "--cpus-per-task=" + strconv.Itoa(p.CPUs)}
	if p.GPUs > 0 && !slices.ContainsFunc(p.Options, ReservesGPUs) {
		options = append(options, "--gres=gpu:"+strconv.Itoa(p.GPUs))
	}
	return Job{
		Options: slices.Concat(p.common("", "%A_%a"), options, p.Options),
		body:    p.task(),
		path:    filepath.Join(p.Log, "array.sh"),
	}
}

// task runs one shard, or one for each GPU. It may see every core of its node, so
// it is told its share.
func (p Plan) task() string {
	run := fmt.Sprintf(`%s run %s --out %s --no-report --quiet --workers "$GOMAXPROCS"`,
		quote(p.Trainer), quote(p.Study), quote(p.Dir))
	if p.SameModel {
		run += " --same-model"
	}
	if p.shardsOfATask() == 1 {
		device := "cpu"
		if p.GPUs > 0 {
			device = "cuda"
		}
		return fmt.Sprintf(`export GOMAXPROCS=${SLURM_CPUS_PER_TASK:-%d}
exec %s --device %s --shard "$SLURM_ARRAY_TASK_ID/%d"
`, p.CPUs, run, device, p.Tasks)
	}
	return fmt.Sprintf(`export GOMAXPROCS=$(( (${SLURM_CPUS_PER_TASK:-%[1]d} + %[2]d) / %[3]d ))
pids= status=0
for gpu in $(seq 0 %[2]d); do
  %[4]s --device "cuda:$gpu" --shard "$((SLURM_ARRAY_TASK_ID * %[3]d + gpu))/%[5]d" &
  pids="$pids $!"
done
trap 'kill $pids; wait; exit 130' TERM
for pid in $pids; do wait "$pid" || status=$?; done
exit "$status"
`, p.CPUs, p.GPUs-1, p.GPUs, run, p.Tasks*p.GPUs)
}

// Report returns the job that writes the report once the array has ended, however it
// ended. With no array it starts at once.
func (p Plan) Report(array string) Job {
	options := slices.Concat(p.common("-report", "%j_report"), p.inheritedByReport(), p.ReportOptions)
	if array != "" {
		// With afterok, the job would wait for ever on a failed task.
		options = append(options, "--dependency=afterany:"+array)
	}
	return Job{
		Options: options,
		body:    fmt.Sprintf("exec %s report %s\n", quote(p.Program), quote(p.Dir)),
		path:    filepath.Join(p.Log, "report.sh"),
	}
}

var unsafeInName = regexp.MustCompile(`[^\pL\pN_.-]`)

// common returns the options that both jobs have.
func (p Plan) common(suffix, log string) []string {
	return []string{
		"--job-name=rewardlab-" + unsafeInName.ReplaceAllString(p.Name, "_") + suffix,
		"--output=" + strings.ReplaceAll(p.Log, "%", "%%") + "/" + log + ".log",
		"--open-mode=append", "--requeue", "--nodes=1", "--ntasks=1",
	}
}

// Script returns the job as a file for sbatch.
func (j Job) Script() string {
	text := "#!/bin/sh\n"
	for _, option := range j.Options {
		name, value, _ := strings.Cut(option, "=")
		if strings.ContainsAny(value, " \t\"'#\\") {
			option = name + `="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
		}
		text += "#SBATCH " + option + "\n"
	}
	return text + j.body
}

// quote makes text one word of the shell.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// ranges writes rising numbers as sbatch's --array takes them.
func ranges(numbers []int) string {
	var words []string
	for i := 0; i < len(numbers); i++ {
		word := strconv.Itoa(numbers[i])
		first := i
		for i+1 < len(numbers) && numbers[i+1] == numbers[i]+1 {
			i++
		}
		if i > first {
			word += "-" + strconv.Itoa(numbers[i])
		}
		words = append(words, word)
	}
	return strings.Join(words, ",")
}
