package launcher

import (
	"fmt"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// maxListed keeps the report of a first build to a few lines.
const maxListed = 8

const sawNone = `kdev: warning: saw no GPU compile. If the command had nothing to compile, all is well.
If it did compile, it did so in its own process, in a container, or without kdev's LD_PRELOAD:
put "kdev cc" before the compiler.
`

// Summarize words a Route's calls for people. blind is the Route's Blind.
func Summarize(calls []Call, blind error) string {
	unseen := ""
	if blind != nil {
		unseen = fmt.Sprintf("kdev: note: a compiler that is named by a full path may go unseen, as %v\n", blind)
	}
	if len(calls) == 0 {
		return sawNone + unseen
	}
	var cached, background, compiled, unchanged int
	var lines []string
	for _, call := range calls {
		switch call.Outcome {
		case model.Hit, model.Cutoff:
			cached++
			if call.Background {
				background++
			}
		case model.Compiled:
			compiled, lines = compiled+1, append(lines, fmt.Sprintf("  compiled %s: %s\n", call.Source, call.Reason))
		default:
			unchanged, lines = unchanged+1, append(lines, fmt.Sprintf("  ran unchanged for %s: %s\n", call.Source, call.Reason))
		}
	}
	head := fmt.Sprintf("kdev: saw %s: %d from the cache", model.Plural(len(calls), "GPU compile"), cached)
	if background > 0 {
		head += fmt.Sprintf(" (%d built in the background)", background)
	}
	head += fmt.Sprintf(", %d compiled", compiled)
	if unchanged > 0 {
		head += fmt.Sprintf(", %d ran unchanged", unchanged)
	}
	if lines = lists.Distinct(lines); len(lines) > maxListed {
		lines = append(lines[:maxListed], fmt.Sprintf("  and %d more; see `kdev cache stats`\n", len(lines)-maxListed))
	}
	return head + "\n" + strings.Join(lines, "") + unseen
}
