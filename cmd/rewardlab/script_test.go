//go:build !cuda

package main

import "testing"

func TestScripts(t *testing.T) { runScripts(t, "testdata", nil) }
