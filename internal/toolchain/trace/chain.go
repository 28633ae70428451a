package trace

import "strings"

// Chain is a preprocessor's search path, as its -v prints it.
type Chain struct {
	Folders    []string // those for quoted names first
	Angle      int      // where the search for an angled name starts
	Missing    []string // dropped because they do not exist
	Duplicates []string // dropped because they lead to a folder that is listed
	Other      []string // the lines that are about something else
	Complete   bool
}

// ParseChain reads the standard error of a run with -v in the C locale.
func ParseChain(stderr string) Chain {
	var chain Chain
	listing := false
	for line := range strings.Lines(stderr) {
		line = strings.TrimSuffix(line, "\n")
		_, quoted, _ := strings.Cut(strings.TrimSuffix(line, `"`), `"`)
		switch {
		case strings.HasPrefix(line, "ignoring nonexistent directory "):
			chain.Missing = append(chain.Missing, quoted)
		case strings.HasPrefix(line, "ignoring duplicate directory "):
			chain.Duplicates = append(chain.Duplicates, quoted)
		case line == `#include "..." search starts here:`:
			listing = true
		case line == "#include <...> search starts here:":
			chain.Angle = len(chain.Folders)
		case line == "End of search list.":
			listing, chain.Complete = false, true
		case listing:
			chain.Folders = append(chain.Folders, strings.TrimPrefix(line, " "))
		default:
			chain.Other = append(chain.Other, line)
		}
	}
	return chain
}
