package storing

import (
	"fmt"
	"runtime/debug"
)

const release = "0.1.0"

// Version returns the release and, in a binary built from a clone, its commit.
func Version() string {
	info, ok := debug.ReadBuildInfo()
	if ok && info.Main.Path == "github.com/rewardlab/rewardlab" {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				return fmt.Sprintf("%s+%.12s", release, setting.Value)
			}
		}
	}
	return release
}
