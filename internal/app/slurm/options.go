package slurm

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var optionShape = regexp.MustCompile(`^(--[a-z][a-z-]*)(?:[= ] *(.+))?$|^(-[A-Za-z]) *(\S*)$`)

// Option checks an option for sbatch, and returns it as one word.
func Option(text string) (string, error) {
	parts := optionShape.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil || strings.ContainsAny(text, "\r\n") {
		return "", fmt.Errorf("%q is not one option for sbatch, such as --mem=4G", text)
	}
	name := parts[1] + parts[3] // It is either long or short.
	longValue := parts[2]
	shortValue := parts[4]
	switch {
	case slices.Contains([]string{"--array", "-a", "--wrap"}, name):
		return "", fmt.Errorf("%s is rewardlab's to set; --shards sizes the array, and --throttle limits it", name)
	case longValue != "":
		return name + "=" + longValue, nil
	default:
		return name + shortValue, nil
	}
}

var (
	reservesGPUs = regexp.MustCompile(`^(--(gres|tres-per-task)=.*\bgpu\b|--gpus|-G)`)
	// ownResources ask for what only training needs.
	ownResources = regexp.MustCompile(
		`^(--(gres|gpu|tres-|cpus-per|(mem|ntasks)-per-gpu|exclusive|dependency)|-[Gcd])`)
	// placement chooses the nodes. Nodes with GPUs often refuse a job that asks for none.
	placement = regexp.MustCompile(`^(--(partition|qos|constraint|prefer|nodelist|nodefile|reservation)|-[pqCwF])`)
)

// ReservesGPUs reports whether an option asks for any.
func ReservesGPUs(option string) bool { return reservesGPUs.MatchString(option) }

// inheritedByReport returns the array's options that also suit the report's job.
func (p Plan) inheritedByReport() []string {
	hasGPUs := p.GPUs > 0 || slices.ContainsFunc(p.Options, ReservesGPUs)
	return slices.DeleteFunc(slices.Clone(p.Options), func(option string) bool {
		return ownResources.MatchString(option) || (hasGPUs && placement.MatchString(option))
	})
}
