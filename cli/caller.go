package cli

import (
	"context"
	"encoding/json"
	"os"
	"time"

	"github.com/spf13/cobra"
)

// caller is a program that runs a command for its user, as the Python package does. Its flags
// are hidden: the package and the binary come in one wheel, and change together.
var caller struct {
	replyFile string
	showsBar  bool // on a standard error that is no terminal
	reply     reply
}

// reply takes the place of what a command would print.
type reply struct {
	Data   any    `json:"data"` // as with --json
	Text   string `json:"text"` // as without
	Folder string `json:"folder"`
	Error  string `json:"error"`
}

func addCallerFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&caller.replyFile, "reply", "", "write the result, or the error, to this `file`")
	flags.BoolVar(&caller.showsBar, "progress-bar", false, "show progress as on a terminal")
	flags.Lookup("reply").Hidden = true
	flags.Lookup("progress-bar").Hidden = true
}

func hasCaller() bool { return caller.replyFile != "" }

func writeReply() error {
	text, err := json.Marshal(caller.reply)
	if err != nil {
		return err
	}
	return os.WriteFile(caller.replyFile, text, 0o600)
}

// untilOrphaned returns a context that also ends when the calling process has, even if that was
// killed. On Windows, where a process keeps its parent's id, it never does.
func untilOrphaned(ctx context.Context) context.Context {
	ctx, stop := context.WithCancel(ctx)
	parent := os.Getppid()
	go func() {
		defer stop()
		for ctx.Err() == nil && os.Getppid() == parent {
			time.Sleep(time.Second)
		}
	}()
	return ctx
}
