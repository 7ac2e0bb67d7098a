package draft

import (
	"bytes"
	_ "embed" // the template
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/sheet"
)

//go:embed env.yaml.tmpl
var envTemplate string

func (d *draft) write() ([]byte, error) {
	page, err := template.New("").Funcs(template.FuncMap{
		"text":      asYAML,
		"numbers":   listOf,
		"utilities": d.utilities,
		"holdout":   func() float64 { return envs.DefaultHoldout },
	}).Parse(envTemplate)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = page.Execute(&text, d)
	return text.Bytes(), err
}

// utilities pay 1 for naming the state. Missing the rarest costs 1.
func (d *draft) utilities(of int) []float64 {
	return lo.Times(len(d.States), func(action int) float64 {
		return lo.If(action == of, 1.0).ElseIf(d.States[of].IsRarest, -1).Else(0)
	})
}

func listOf(numbers []float64) string {
	texts := lo.Map(numbers, func(number float64, _ int) string { return sheet.FormatNumber(number) })
	return "[" + strings.Join(texts, ", ") + "]"
}

var (
	plainText = regexp.MustCompile(`^[A-Za-z][\w./ -]*\w$`)
	keyword   = regexp.MustCompile(`(?i)^(true|false|yes|no|on|off|null)$`)
)

// asYAML quotes whatever YAML might read as anything but that text.
func asYAML(text string) string {
	if plainText.MatchString(text) && !keyword.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}
