package watcher

import (
	"errors"
	"syscall"
)

// folder is one real folder under watch, by events or by polling. It is closed
// once no tree owns it and no route passes through it or ends in it.
type folder struct {
	path    string
	stamp   stamp
	cause   cause   // why it has no events; zero if it has
	listing *polled // set while it is polled whole

	followers int
	waypoints int

	owner   owner
	alias   string // its path as seen from Root
	entries int
	// The paths in it that are folders of the tree, links that are followed,
	// and folders left out.
	subfolders, links, skipped map[string]bool
}

// whole reports whether every change in f matters, and not only its waypoints.
func (f *folder) whole() bool { return f.owner != nobody || f.followers > 0 }

// open returns the folder at a real path. The caller says what it needs the
// folder for, then calls update, and only then looks inside.
func (s *watchSet) open(path string) *folder {
	f := s.folders[path]
	if f == nil {
		f = &folder{path: path, stamp: stampOf(path)}
		s.folders[path] = f
		f.cause = s.startEvents(f)
	}
	return f
}

func (s *watchSet) startEvents(f *folder) cause {
	switch {
	case s.options.Poll:
		return cause{kind: asked}
	case s.events == nil:
		return cause{kind: instanceLimit}
	case !f.stamp.isDir(), watchOpensEntries && s.isAboveRoot(f.path):
		return cause{kind: unwatchable}
	}
	if name := s.sys.silentFileSystem(f.path); name != "" {
		return cause{silentMount, name}
	}
	// The kernel keeps one watch per folder, and fsnotify one path per watch.
	if twin := s.watched[f.stamp.id]; twin != nil {
		if stampOf(twin.path).id == f.stamp.id {
			return cause{kind: unwatchable} // a bind mount
		}
		s.stopEvents(twin)
		s.displaced = append(s.displaced, twin.path)
	}
	err := s.sys.addWatch(s.events, f.path)
	if err == nil && stampOf(f.path).id == f.stamp.id {
		s.watched[f.stamp.id] = f
		return cause{}
	}
	_ = s.events.Remove(f.path)
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENOMEM) {
		return cause{kind: watchLimit}
	}
	return cause{kind: unwatchable}
}

func (s *watchSet) stopEvents(f *folder) {
	if s.watched[f.stamp.id] == f {
		delete(s.watched, f.stamp.id)
		_ = s.events.Remove(f.path) // a deleted folder has lost its watch already
	}
}

// update starts and stops watching f to match what it is needed for.
func (s *watchSet) update(f *folder) {
	switch poll := f.whole() && f.cause.kind != hasEvents; {
	case poll && f.listing == nil:
		f.listing = s.poller.add(f.path, wholeFolder)
		s.polled[f.cause]++
	case !poll && f.listing != nil:
		s.poller.remove(f.listing)
		f.listing = nil
		if s.polled[f.cause]--; s.polled[f.cause] == 0 {
			delete(s.polled, f.cause)
		}
	}
	if !f.whole() && f.waypoints == 0 {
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
