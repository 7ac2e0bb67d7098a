package cuda

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/philox"
)

var update = flag.Bool("update", false, "rewrite kernel/abi.h")

func TestHeaderIsCurrent(t *testing.T) {
	const path = "kernel/abi.h"
	h := &header{declared: map[reflect.Type]bool{}}
	h.printf(
		"// Code generated from abi.go by `make ptx`. " +
			"DO NOT EDIT.\n#pragma once\n#include <stddef.h>\n#include <stdint.h>\n\n",
	)
	for _, constant := range []struct {
		name  string
		value any
	}{
		{"Threads", threads},
		{"BlocksPerProcessor", blocksPerProcessor},
		{"FaultDiverged", faultDiverged},
		{"FaultEmptyBand", faultEmptyBand},
		{"FaultNone", faultNone},
		{"MaxScreenRounds", MaxScreenRounds},
		{"StateWeights", stateWeights},
		{"StateFirstMoment", stateFirstMoment},
		{"StateSecondMoment", stateSecondMoment},
		{"StateBest", stateBest},
		{"StateJudge", stateJudge},
		{"MaxTileRows", maxTileRows},
		{"MaxActions", envs.MaxActions},
		{"GroupHigh", envs.High},
		{"GroupAll", envs.All},
		{"TeacherNone", teacherNone},
		{"TeacherOracle", teacherOracle},
		{"ScaleGroup", scaleGroup},
		{"ScaleBatch", scaleBatch},
		{"LossGrpo", lossGrpo},
		{"LossDrGrpo", lossDrGrpo},
		{"LossCispo", lossCispo},
		{"LossSapo", lossSapo},
		{"EstimatorGrpo", estimatorGrpo},
		{"EstimatorRloo", estimatorRloo},
		{"EstimatorReinforce", estimatorReinforce},
		{"EstimatorReinforceBaseline", estimatorReinforceBaseline},
		{"SchedulerLinear", schedulerLinear},
		{"SchedulerCosine", schedulerCosine},
		{"StreamTrainCases", philox.TrainCases},
		{"StreamTrainActions", philox.TrainActions},
		{"StreamPoolPicks", philox.PoolPicks},
		{"StreamEvalCases", philox.EvalCases},
		{"StreamEvalActions", philox.EvalActions},
		{"StreamNoviceCases", philox.NoviceCases},
		{"StreamNoviceActions", philox.NoviceActions},
		{"StreamNoviceBatches", philox.NoviceBatches},
		{"StreamOracleCases", philox.OracleCases},
		{"StreamOracleActions", philox.OracleActions},
		{"StreamOracleBatches", philox.OracleBatches},
		{"StreamScreenActions", philox.ScreenActions},
		{"StreamValidationCases", philox.ValidationCases},
		{"StreamValidationActions", philox.ValidationActions},
		{"StreamVerdicts", philox.Verdicts},
	} {
		h.printf("constexpr int %s = %d;\n", strings.ToUpper(snakeCase(constant.name)), constant.value)
	}
	h.cType(reflect.TypeFor[launch]())
	h.cType(reflect.TypeFor[episode]())
	h.cType(reflect.TypeFor[group]())

	if *update {
		require.NoError(t, os.WriteFile(path, h.text, 0o666))
	}
	stored, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, string(h.text), string(stored), "run `make ptx`")
}

// A setting that is handed to the kernels is still ignored if none of them reads it.
func TestTheKernelsReadEverySetting(t *testing.T) {
	paths, err := filepath.Glob("kernel/*.cu*")
	require.NoError(t, err)
	var source []byte
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		source = append(source, text...)
	}
	for field := range reflect.TypeFor[Settings]().Fields() {
		read := regexp.MustCompile(`\b(s|settings)\.` + snakeCase(field.Name) + `\b`)
		require.True(t, read.Match(source), "no kernel reads %s", field.Name)
	}
}

type header struct {
	text     []byte
	declared map[reflect.Type]bool
}

func (h *header) printf(format string, args ...any) { h.text = fmt.Appendf(h.text, format, args...) }

// cType names a type in C, and first declares it if it is a new struct.
func (h *header) cType(t reflect.Type) string {
	if pointer, ok := reflect.Zero(t).Interface().(interface{ target() reflect.Type }); ok {
		return h.cType(pointer.target()) + "*"
	}
	switch {
	case t.Kind() == reflect.Float32:
		return "float"
	case t.Kind() == reflect.Float64:
		return "double"
	case t.Kind() != reflect.Struct:
		return t.Kind().String() + "_t"
	}
	name := strings.ToUpper(t.Name()[:1]) + t.Name()[1:]
	if h.declared[t] {
		return name
	}
	h.declared[t] = true
	body := ""
	for field := range t.Fields() {
		kind := field.Type
		length := ""
		if kind.Kind() == reflect.Array {
			length = fmt.Sprintf("[%d]", kind.Len())
			kind = kind.Elem()
		}
		body += fmt.Sprintf("  %s %s%s;\n", h.cType(kind), snakeCase(field.Name), length)
	}
	last := t.Field(t.NumField() - 1)
	h.printf(
		"\nstruct %s {\n%s};\nstatic_assert(sizeof(%[1]s) == %[3]d && offsetof(%[1]s, %[4]s) == %[5]d, "+
			"\"as in Go\");\n",
		name,
		body,
		t.Size(),
		snakeCase(last.Name),
		last.Offset,
	)
	return name
}

func snakeCase(name string) string {
	return strings.ToLower(regexp.MustCompile(`([a-z])([A-Z])`).ReplaceAllString(name, "${1}_${2}"))
}
