package watcher

import (
	"errors"
	"syscall"
)

// folder is one real folder under watch, by events or by polling. It is closed
// once it is in no tree and no route passes through it or ends in it.
type folder struct {
	path       string
	stamp      stamp
	pollReason pollReason  // why it has no events; zero if it has
	polling    *pollTarget // set while it is polled whole

	followers  int
	components int

	tree         treeKind
	pathFromRoot string // its path as seen from Root
	entries      int
	// The paths in it that are folders of the tree, links that are followed,
	// and folders left out.
	subfolders, links, skipped map[string]bool
}

// watchesContents reports whether every change in f matters, and not only those to the names that routes look up.
func (f *folder) watchesContents() bool { return f.tree != noTree || f.followers > 0 }

// open returns the folder at a real path. The caller says what it needs the
// folder for, then calls update, and only then looks inside.
func (s *watchSet) open(path string) *folder {
	f := s.folders[path]
	if f == nil {
		f = &folder{path: path, stamp: stampOf(path)}
		s.folders[path] = f
		f.pollReason = s.startEvents(f)
	}
	return f
}

func (s *watchSet) startEvents(f *folder) pollReason {
	switch {
	case s.options.Poll:
		return pollReason{kind: pollRequested}
	case s.events == nil:
		return pollReason{kind: instanceLimit}
	case !f.stamp.isDir(), watchOpensEntries && s.isAboveRoot(f.path):
		return pollReason{kind: unwatchable}
	}
	if name := s.sys.remoteFileSystem(f.path); name != "" {
		return pollReason{remoteMount, name}
	}
	// The kernel keeps one watch per folder, and fsnotify one path per watch.
	if other := s.watched[f.stamp.id]; other != nil {
		if stampOf(other.path).id == f.stamp.id {
			return pollReason{kind: unwatchable} // a bind mount
		}
		s.stopEvents(other)
		s.moved = append(s.moved, other.path)
	}
	err := s.sys.addWatch(s.events, f.path)
	if err == nil && stampOf(f.path).id == f.stamp.id {
		s.watched[f.stamp.id] = f
		return pollReason{}
	}
	_ = s.events.Remove(f.path)
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENOMEM) {
		return pollReason{kind: watchLimit}
	}
	return pollReason{kind: unwatchable}
}

func (s *watchSet) stopEvents(f *folder) {
	if s.watched[f.stamp.id] == f {
		delete(s.watched, f.stamp.id)
		_ = s.events.Remove(f.path) // a deleted folder has lost its watch already
	}
}

// update starts and stops watching f to match what it is needed for.
func (s *watchSet) update(f *folder) {
	switch poll := f.watchesContents() && f.pollReason.kind != hasEvents; {
	case poll && f.polling == nil:
		f.polling = s.poller.add(f.path, wholeFolder)
		s.polled[f.pollReason]++
	case !poll && f.polling != nil:
		s.poller.remove(f.polling)
		f.polling = nil
		if s.polled[f.pollReason]--; s.polled[f.pollReason] == 0 {
			delete(s.polled, f.pollReason)
		}
	}
	if !f.watchesContents() && f.components == 0 {
		s.stopEvents(f)
		delete(s.folders, f.path)
	}
}

// accessChanged reports whether path is a folder with new permissions, which
// may have hidden or revealed all that is below it.
func (s *watchSet) accessChanged(path string) bool {
	f := s.folders[path]
	return f != nil && stampOf(path) != f.stamp
}
