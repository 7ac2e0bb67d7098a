package main

import (
	"testing"

	"github.com/rewardlab/rewardlab/internal/scripttest"
)

func TestMain(m *testing.M) { scripttest.Main(m, main) }
