package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestThePenaltyKeepsThePolicyAsking(t *testing.T) {
	summaries, err := run(t.Context(), t.TempDir())
	require.NoError(t, err)
	require.Len(t, summaries, 2)
	assert.Equal(t, "refill/default/reward.hasty=0.5", summaries[1].Condition)
	assert.Greater(t, summaries[1].Mean, summaries[0].Mean+1)
}
