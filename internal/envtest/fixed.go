package envtest

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/envs"
)

// This file has the small environments that the tests of several packages share.

// TwoSigns returns an environment whose case is ill when both signs are present: 1 in 4. The oracle
// asks a, and b only after a positive a, so it is worth 1 - 0.1 x 1.5 = 0.85.
func TwoSigns(t *testing.T) envs.Env {
	t.Helper()
	env, err := envs.Parse("two_signs.yaml", []byte(`
name: two_signs
ask_cost: 0.1
max_turns: 4
findings: [{name: a, prevalence: 0.5}, {name: b, prevalence: 0.5}, {name: noise, prevalence: 0.5}]
actions: [{name: wait}, {name: treat}]
states: [{name: well, group: low, utility: [1, 0]}, {name: ill, group: high, utility: [-1, 1]}]
families: [{name: adult, rules: [{state: ill, when: a and b}, {state: well}]}]`))
	require.NoError(t, err)
	return env
}

const clinic = `
name: clinic
ask_cost: 0.01
max_turns: 3
cases: {file: cases.csv, state: state, split: part}
findings: [{name: size, cuts: [1, 2]}, {name: site}, {name: age, known: true}, {name: both, columns: [x, y]}]
actions: [{name: wait}, {name: treat, role: escalation}]
states: [{name: well, group: low, utility: [1, 0]}, {name: ill, group: high, utility: [-1, 1]}]
`

// Clinic returns a table of 200 fixed training rows, and of some held-out ones.
func Clinic(t *testing.T, heldOut string) envs.Env {
	random := rand.New(rand.NewPCG(1, 2))
	table := "part,state,size,site,age,x,y\n" + heldOut
	for range 200 {
		ill := random.IntN(3) / 2
		table += fmt.Sprintf("train,%s,%.2f,s%d,%d,%d,%d\n", []string{"well", "ill"}[ill],
			random.Float64()*2+float64(ill), random.IntN(3)+ill, random.IntN(2), random.IntN(2), random.IntN(2+ill))
	}
	env, err := FromTable(t.TempDir(), clinic, table)
	require.NoError(t, err)
	return env
}

// UsualRows are held-out rows for [Clinic].
const UsualRows = "test,well,0.5,s1,0,0,0\ntest,well,1.5,s2,1,1,0\ntest,ill,2.5,s3,1,0,2\ntest,ill,1.2,s1,0,1,1\n"
