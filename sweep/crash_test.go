//go:build unix

package sweep_test

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/sweep"
)

// Runs so brief that their sweep spends its time storing them.
const brief = header + `seeds: 100
policy: {hidden: [8]}
start: {teacher: none}
train: {updates: 2}
eval: {cases: 2, samples: 1, episodes: 3}
arms: [{name: a}, {name: b, reward: {information_gain: 0.2}}]
`

// TestAsAProcess is what the other tests start and kill. It prints a line as it opens
// the folder, and another after each run. It then waits for a byte of its input, if that is open.
func TestAsAProcess(t *testing.T) {
	options := sweep.Options{
		Dir:    os.Getenv("SWEEP_DIR"),
		Device: experiments.CPU(2),
		Progress: func(sweep.Progress) {
			fmt.Println()
			_, _ = os.Stdin.Read(make([]byte, 1))
		},
	}
	if options.Dir == "" {
		t.Skip("only started by other tests")
	}
	_, err := fmt.Sscanf(os.Getenv("SWEEP_SHARD"), "%d/%d", &options.Shard.Index, &options.Shard.Count)
	require.NoError(t, err)
	sweep.StoreEachRunAlone()
	study := load(t, brief)
	fmt.Println()
	run(t, study, options)
}

func process(t *testing.T, dir, shard string) *exec.Cmd {
	t.Helper()
	command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestAsAProcess$")
	command.Env = append(os.Environ(), "SWEEP_DIR="+dir, "SWEEP_SHARD="+shard, "TMPDIR="+t.TempDir())
	return command
}

func undisturbed(t *testing.T) []string {
	t.Helper()
	dir := t.TempDir()
	run(t, load(t, brief), sweep.Options{Dir: dir})
	return rows(t, dir)
}

// requireWhole also counts the files, which are all that pandas goes by.
func requireWhole(t *testing.T, want []string, dir string) {
	t.Helper()
	require.NoError(t, records.Check(dir, true))
	require.Equal(t, want, rows(t, dir))
	count := func(folder string) int {
		entries, err := os.ReadDir(filepath.Join(dir, folder))
		require.NoError(t, err)
		return len(entries)
	}
	assert.Equal(
		t, []int{count("runs"), count("runs"), 0}, []int{count("weights"), count("updates"), count(".staging")},
	)
}

func TestASweepThatIsKilled30TimesLosesNothing(t *testing.T) {
	dir := t.TempDir()
	random := rand.New(rand.NewPCG(7, 8))
	unfinished := 0
	for kill := range 30 {
		victim := process(t, dir, "0/1")
		output, err := victim.StdoutPipe()
		require.NoError(t, err)
		allowance, err := victim.StdinPipe()
		require.NoError(t, err)
		require.NoError(t, victim.Start())
		// Counting lines spreads the kills from opening the folder to storing, on a machine of any speed.
		lines := bufio.NewScanner(output)
		awaited := 1 + random.IntN(7)*min(kill/3, 1)
		_, err = allowance.Write(make([]byte, awaited)) // However late the kill comes, runs are left.
		require.NoError(t, err)
		for range awaited {
			require.True(t, lines.Scan())
		}
		time.Sleep(time.Duration(random.IntN(4000)) * time.Microsecond)
		require.NoError(t, victim.Process.Kill())
		require.Error(t, victim.Wait())
		require.Equal(t, syscall.SIGKILL, victim.ProcessState.Sys().(syscall.WaitStatus).Signal())

		if _, err := records.ReadManifest(dir); err == nil {
			require.NoError(t, records.Check(dir, true), "a crash leaves no damage")
		}
		left, _ := os.ReadDir(filepath.Join(dir, ".staging"))
		if len(left) > 0 {
			unfinished++
		}
	}
	t.Logf("%d kills fell inside a batch", unfinished)
	assert.Positive(t, run(t, load(t, brief), sweep.Options{Dir: dir}).Stored)
	requireWhole(t, undisturbed(t), dir)
}

func TestProcessesAtOnceStoreEachRunOnce(t *testing.T) {
	want := undisturbed(t)
	for _, shards := range [][]string{{"0/4", "1/4", "2/4", "3/4"}, {"0/1", "0/1"}} {
		dir := t.TempDir()
		var started []*exec.Cmd
		for _, shard := range shards {
			started = append(started, process(t, dir, shard))
			require.NoError(t, started[len(started)-1].Start())
		}
		for _, command := range started {
			require.NoError(t, command.Wait())
		}
		requireWhole(t, want, dir)
	}
}

func TestAFullDiskStopsTheSweepAndLosesNothing(t *testing.T) {
	disk := t.TempDir()
	output, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk).CombinedOutput()
	if err != nil {
		t.Skipf("cannot mount a small disk, so only testdata/full_disk.txtar of the command covers this: %s", output)
	}
	t.Cleanup(func() { assert.NoError(t, exec.Command("umount", disk).Run()) })

	output, err = process(t, disk, "0/1").CombinedOutput()
	require.Error(t, err)
	assert.Regexp(t, "storing 1 runs in "+disk+": .*no space left on device", string(output))
	require.NoError(t, records.Check(disk, true))

	require.NoError(t, exec.Command("mount", "-o", "remount,size=64m", disk).Run())
	assert.Positive(t, run(t, load(t, brief), sweep.Options{Dir: disk}).Stored)
	requireWhole(t, undisturbed(t), disk)
}
