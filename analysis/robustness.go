package analysis

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/records"
)

// RobustnessTest is a test of a claim, repeated with one setting changed.
type RobustnessTest struct {
	Claim   string `json:"claim"`
	Env     string `json:"env"`
	Variant string `json:"variant"`
	Verdict string `json:"verdict"`
	// Difference and the figures after it are as in a [Comparison].
	Difference *float64 `json:"difference"`
	CILow      *float64 `json:"ci_low"`
	CIHigh     *float64 `json:"ci_high"`
	PHolm      *float64 `json:"p_holm" table:"small"`
	N          int      `json:"n"`
	// Treatment and Control name the claim's own conditions.
	Treatment string `json:"treatment"`
	Control   string `json:"control"`
}

// loadVariants reads the subfolder of the study's variants. Without it they have no runs.
func (s *Study) loadVariants() (err error) {
	if len(s.manifest.Robustness) == 0 {
		return nil
	}
	s.variants, err = Load(records.RobustnessDir(s.dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Robustness repeats each test of the claims under each variant that applies to it. A variant
// is a study of its own for Holm's correction, which runs over all the tests as it changes them.
func (s *Study) Robustness() []RobustnessTest {
	byTest := make([][]RobustnessTest, len(s.testedPairs()))
	for _, variant := range s.manifest.Robustness {
		applies := lo.Keyify(variant.Pairs)
		tests := s.under(variant).decideClaims()
		for i, pair := range s.testedPairs() {
			if lo.HasKey(applies, pair) {
				byTest[i] = append(byTest[i], s.robustnessTest(variant, pair, &tests[i]))
			}
		}
	}
	return lo.Flatten(byTest)
}

// testedPairs lists the sides of each test, in the order of [Study.Claims].
func (s *Study) testedPairs() (pairs []records.Pair) {
	for _, claim := range s.manifest.Claims {
		for _, pair := range claim.Pairs {
			pairs = append(pairs, sidesOf(pair))
		}
	}
	return pairs
}

func sidesOf(pair records.Pair) records.Pair {
	return records.Pair{Treatment: pair.Treatment, Control: pair.Control}
}

// under returns the study as far as its claims go, with the tests that a variant applies to changed.
func (s *Study) under(variant records.Variant) *Study {
	applies := lo.Keyify(variant.Pairs)
	changed := lo.Keyify(variant.Changed)
	relabel := func(label string) string { return lo.Ternary(lo.HasKey(changed, label), variant.Label(label), label) }
	varied := &Study{byLabel: maps.Clone(s.byLabel)}
	if s.variants != nil {
		maps.Copy(varied.byLabel, s.variants.byLabel)
	}
	for _, claim := range s.manifest.Claims {
		claim.Pairs = lo.Map(claim.Pairs, func(pair records.Pair, _ int) records.Pair {
			if !lo.HasKey(applies, sidesOf(pair)) {
				return pair
			}
			return records.Pair{Treatment: relabel(pair.Treatment), Control: relabel(pair.Control)}
		})
		varied.manifest.Claims = append(varied.manifest.Claims, claim)
	}
	return varied
}

func (s *Study) robustnessTest(variant records.Variant, pair records.Pair, test *ClaimTest) RobustnessTest {
	row := RobustnessTest{
		Claim:      test.Claim,
		Variant:    variant.Name,
		Verdict:    test.Verdict,
		Difference: test.Difference,
		CILow:      test.CILow,
		CIHigh:     test.CIHigh,
		PHolm:      test.PHolm,
		N:          test.N,
		Treatment:  pair.Treatment,
		Control:    pair.Control,
	}
	if treatment := s.byLabel[pair.Treatment]; treatment != nil {
		row.Env = treatment.Env
	}
	return row
}

// addRobustness tells each test of the claims how it fared under the variants that have runs.
func (s *Study) addRobustness(tests []ClaimTest) {
	type key struct{ claim, treatment, control string }
	byTest := lo.GroupBy(s.Robustness(), func(r RobustnessTest) key { return key{r.Claim, r.Treatment, r.Control} })
	for i, test := range tests {
		repeats := byTest[key{test.Claim, test.Treatment, test.Control}]
		repeats = slices.DeleteFunc(repeats, func(r RobustnessTest) bool { return r.N == 0 })
		tests[i].Robustness = describeRobustness(repeats)
	}
}

// describeRobustness counts the variants under which a claim is supported, and names the others.
func describeRobustness(repeats []RobustnessTest) string {
	const namedIfNoneHolds = 3
	if len(repeats) == 0 {
		return ""
	}
	var others []string
	for _, r := range repeats {
		if r.Verdict != Supported {
			others = append(others, r.Variant)
		}
	}
	holding := len(repeats) - len(others)
	text := fmt.Sprintf("holds under %d of %s", holding, count(len(repeats), "variant"))
	if len(others) == 0 || (holding == 0 && len(others) > namedIfNoneHolds) {
		return text
	}
	return text + "; not under " + strings.Join(others, ", ")
}

// variantNotices tell of the variants' runs that are missing or failed.
func (s *Study) variantNotices() []string {
	switch {
	case len(s.manifest.Robustness) == 0:
		return nil
	case s.variants == nil:
		return []string{"The folder has no robustness/, so the study's variants have no runs."}
	default:
		notices := slices.Concat(s.variants.absenceNotice(), s.variants.failureNotice())
		return lo.Map(notices, func(notice string, _ int) string { return "In robustness/: " + notice })
	}
}
