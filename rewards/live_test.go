package rewards

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rewardlab/rewardlab/oracles"
)

func TestAProgramKeepsItsOwnTermOfANewBuiltinsName(t *testing.T) {
	builtin := registry.entries[stepCostTerm]
	t.Cleanup(func() { registry.entries[stepCostTerm] = builtin })
	Register(stepCostTerm, "Mine.", struct{}{}, func(*oracles.Oracle, struct{}) (Term, error) { return Term{}, nil })
	assert.Equal(t, "Mine.", registry.entries[stepCostTerm].Summary)
}
