package watcher

import (
	"path/filepath"

	"github.com/fsnotify/fsnotify"
)

// watchSet keeps every folder that matters under watch as folders come and go.
//
// It never patches a watch to follow a rename. When a name is created, removed
// or renamed, all that depended on the name is dropped, set up afresh from the
// disk, and only then reported, so nothing in between can be missed.
type watchSet struct {
	options Options
	sys     system
	events  *fsnotify.Watcher // nil if there are none
	poller  *poller
	report  func(change)

	folders    map[string]*folder // by real path
	watched    map[fileID]*folder // those that have events
	polled     map[pollReason]int // how many folders are polled whole, and why
	components map[string]*component
	moved      []string // folders found to have moved before their event came

	root     *route
	followed map[string]*route
	links    map[string]*route
	newLinks []*route // found, and not yet crawled
	relink   bool     // a linked tree was dropped that another link may lead to
	used     map[treeKind]size
	tooLarge bool
}

func newWatchSet(options Options, sys system, events *fsnotify.Watcher) *watchSet {
	s := &watchSet{
		options: options, sys: sys, events: events, poller: newPoller(), report: func(change) {},
		folders: map[string]*folder{}, watched: map[fileID]*folder{}, polled: map[pollReason]int{},
		components: map[string]*component{},
		followed:   map[string]*route{}, links: map[string]*route{}, used: map[treeKind]size{},
		root: &route{path: options.Root, kind: rootRoute},
	}
	s.attach(s.root)
	s.runDeferred()
	return s
}

func (s *watchSet) handle(event fsnotify.Event) {
	path := filepath.Clean(event.Name)
	parent := s.folders[filepath.Dir(path)]
	wanted := parent != nil && parent.watchesContents()
	wasSkipped := wanted && parent.skipped[path]
	below := 0
	if event.Has(fsnotify.Create|fsnotify.Remove|fsnotify.Rename) || event.Has(fsnotify.Chmod) && s.accessChanged(path) {
		below = s.rewatch(path)
		s.runDeferred()
	}
	if !wanted {
		return
	}
	created, isSkipped := event.Has(fsnotify.Create), parent.skipped[path]
	if isSkipped && (created || wasSkipped) || wasSkipped && !exists(path) {
		return
	}
	s.report(change{path, created, below})
}

// rewatch sets up afresh all that depends on the name path, and returns the
// number of entries that it found below it.
func (s *watchSet) rewatch(path string) int {
	routes := s.routesThrough(path)
	existed := make([]bool, len(routes))
	for i, r := range routes {
		existed[i] = r.exists
	}
	for _, r := range routes {
		s.detach(r)
	}
	below := 0
	if parent := s.folders[filepath.Dir(path)]; parent != nil && parent.tree != noTree {
		s.forgetEntry(parent, path)
		below = s.discoverEntry(parent, path)
	}
	for i, r := range routes {
		if r.forgotten {
			continue
		}
		s.attach(r)
		if existed[i] || r.exists {
			s.report(change{path: r.path, created: !existed[i]})
		}
	}
	return below
}

// runDeferred does the work that waited for the tree under Root: crawling links, and watching moved folders again.
func (s *watchSet) runDeferred() {
	for len(s.newLinks)+len(s.moved) > 0 {
		links, displaced := s.newLinks, s.moved
		s.newLinks, s.moved = nil, nil
		for _, link := range links {
			s.crawlLink(link)
		}
		for _, path := range displaced {
			s.rewatch(path)
			s.report(change{path: path})
		}
	}
}

// rewatchAll starts over, after lost events may have hidden any folder's fate.
func (s *watchSet) rewatchAll() {
	s.detach(s.root)
	for _, r := range s.followed {
		s.detach(r)
	}
	s.attach(s.root)
	for _, r := range s.followed {
		s.attach(r)
	}
	s.runDeferred()
}

func (s *watchSet) follow(paths []string) (added bool) {
	next := make(map[string]*route, len(paths))
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(s.options.Root, path)
		}
		if next[path] != nil {
			continue
		}
		r := s.followed[path]
		if r == nil {
			r, added = &route{path: path, kind: followRoute}, true
			s.attach(r)
		}
		next[path] = r
	}
	for path, r := range s.followed {
		if next[path] == nil {
			s.detach(r)
		}
	}
	s.followed = next
	s.runDeferred()
	return added
}
