// Package git asks a repository questions.
package git

import (
	"context"
	"os/exec"
	"strings"
)

// Run returns what a git command prints in dir, and whether it succeeded. Paths among args are literal.
// Use only commands that run no filter or hook: a repository's own configuration may name any script.
func Run(ctx context.Context, dir, input string, args ...string) (output []byte, ok bool) {
	options := []string{"-C", dir, "-c", "core.fsmonitor=false"}
	if args[0] != "check-ignore" { // It refuses the option, and takes no pattern anyway.
		options = append(options, "--literal-pathspecs")
	}
	cmd := exec.CommandContext(ctx, "git", append(options, args...)...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.Output()
	return output, err == nil
}
