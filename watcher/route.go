package watcher

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxLinkHops is where Linux gives up on a path as a loop.
const maxLinkHops = 40

type routeKind int

const (
	rootRoute   routeKind = iota // to Root, which is watched recursively
	linkRoute                    // through a link in a tree, to a tree of its own
	followRoute                  // to a folder given to Follow
)

// A route is the way from "/" to a folder, which may not exist. Every name on
// the way is watched, because a folder gets no event when one above it is
// renamed or when a link to it is pointed elsewhere.
type route struct {
	path  string
	kind  routeKind
	alias string // of a link: its path as seen from Root

	steps     []string // the real path of each name looked up
	exists    bool
	end       string // the real folder reached, if any
	refused   bool   // of a link: what it leads to is not to be crawled
	forgotten bool   // of a link: it is no longer in any tree
}

// A waypoint is a name that routes look up.
type waypoint struct {
	parent *folder
	routes map[*route]bool
	probe  *polled // set if the parent has no events
}

func (s *watchSet) routesThrough(path string) []*route {
	if point := s.waypoints[path]; point != nil {
		return slices.Collect(maps.Keys(point.routes))
	}
	return nil
}

// attach walks r and watches what it leads to.
func (s *watchSet) attach(r *route) {
	r.end, r.exists = s.walk(r)
	if r.end == "" {
		return
	}
	switch r.kind {
	case rootRoute:
		s.grow(r.end, s.options.Root, rootTree)
	case linkRoute:
		r.refused = false
		s.newLinks = append(s.newLinks, r)
	case followRoute:
		f := s.open(r.end)
		f.followers++
		s.update(f)
	}
}

// walk resolves r's path as the kernel does, watching each name before it looks.
func (s *watchSet) walk(r *route) (end string, exists bool) {
	dir, names, hops := "/", strings.Split(r.path, "/"), 0
	for len(names) > 0 {
		name := names[0]
		names = names[1:]
		path := filepath.Join(dir, name)
		if name == "" || name == "." || name == ".." {
			dir = path
			continue
		}
		s.addStep(r, dir, path)
		if known := s.folders[path]; known != nil && known.stamp.isDir() || stampOf(path).isDir() {
			dir = path
			continue
		}
		target, err := os.Readlink(path)
		hops++
		if err != nil || hops > maxLinkHops {
			return "", len(names) == 0 && stampOf(path) != stamp{}
		}
		if filepath.IsAbs(target) {
			dir = "/"
		}
		names = append(strings.Split(target, "/"), names...)
	}
	return dir, true
}

func (s *watchSet) addStep(r *route, dir, path string) {
	point := s.waypoints[path]
	if point == nil {
		point = &waypoint{parent: s.open(dir), routes: map[*route]bool{}}
		point.parent.waypoints++
		if point.parent.cause.kind != hasEvents {
			point.probe = s.poller.add(path, oneName)
		}
		s.waypoints[path] = point
	}
	if !point.routes[r] {
		point.routes[r] = true
		r.steps = append(r.steps, path)
	}
}

// detach undoes attach. It does nothing to a route that is not attached.
func (s *watchSet) detach(r *route) {
	end, steps := s.folders[r.end], r.steps
	r.end, r.steps, r.exists = "", nil, false
	switch {
	case end == nil:
	case r.kind == followRoute:
		end.followers--
		s.update(end)
	case r.kind == rootRoute:
		s.prune(end)
		s.tooLarge = false
	case end.owner == linkedTree && !s.isSubfolder(end):
		s.prune(end)
	}
	for _, path := range steps {
		point := s.waypoints[path]
		if delete(point.routes, r); len(point.routes) > 0 {
			continue
		}
		delete(s.waypoints, path)
		s.poller.remove(point.probe)
		point.parent.waypoints--
		s.update(point.parent)
	}
}
