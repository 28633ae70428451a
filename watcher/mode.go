package watcher

import (
	"fmt"
	"slices"
	"strings"
)

// Mode says how a watcher finds changes.
type Mode struct {
	// Polling is true if some or all folders are polled.
	Polling bool
	// Reason says why, and what to do about it. It is also set, without
	// Polling, if the tree has outgrown the size limit.
	Reason string
}

type pollReasonKind int

const (
	hasEvents pollReasonKind = iota
	pollRequested
	remoteMount
	watchLimit
	instanceLimit
	// unwatchable is a folder that is unreadable, just gone, or watched under
	// another name. There is nothing to tell the user.
	unwatchable
)

// pollReason is why a folder has no events.
type pollReason struct {
	kind       pollReasonKind
	fileSystem string
}

func (r pollReason) sentence(folders int) string {
	count := fmt.Sprintf("%d folders", folders)
	if folders == 1 {
		count = "1 folder"
	}
	switch r.kind {
	case pollRequested:
		return "Polling, as asked: leave out --poll to see saves sooner."
	case remoteMount:
		return fmt.Sprintf("Polling %s on %s, where changes can come without events: keep them on a local disk to see saves sooner.", count, r.fileSystem)
	case watchLimit:
		return fmt.Sprintf("Polling %s because the system's limit on watches is reached: %s, and restart.", count, watchLimitRemedy)
	case instanceLimit:
		return fmt.Sprintf("Polling because the system allows no more watchers: close other programs that watch files or %s, and restart.", instanceLimitRemedy)
	default:
		return ""
	}
}

func (s *watchSet) mode() Mode {
	var sentences []string
	for cause, folders := range s.polled {
		if sentence := cause.sentence(folders); sentence != "" {
			sentences = append(sentences, sentence)
		}
	}
	slices.Sort(sentences)
	polling := len(sentences) > 0
	if s.tooLarge {
		sentences = append(sentences, "Some new folders are not watched: "+s.sizeAdvice()+".")
	}
	return Mode{polling, strings.Join(sentences, " ")}
}

func (s *watchSet) sizeAdvice() string {
	return fmt.Sprintf("%s holds more than %d folders or %d files; start in the project's own folder, or list the large ones in .gitignore",
		s.options.Root, s.sys.maxTree.folders, s.sys.maxTree.entries)
}
