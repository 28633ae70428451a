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
	path         string
	kind         routeKind
	pathFromRoot string // of a link: its path as seen from Root

	components []string // the real path of each name looked up
	exists     bool
	end        string // the real folder reached, if any
	refused    bool   // of a link: what it leads to is not to be crawled
	forgotten  bool   // of a link: it is no longer in any tree
}

// A component is one name in a path, which some routes look up.
type component struct {
	parent  *folder
	routes  map[*route]bool
	polling *pollTarget // set if the parent has no events
}

func (s *watchSet) routesThrough(path string) []*route {
	if part := s.components[path]; part != nil {
		return slices.Collect(maps.Keys(part.routes))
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
		s.addTree(r.end, s.options.Root, rootTree)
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
		s.addComponent(r, dir, path)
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

func (s *watchSet) addComponent(r *route, dir, path string) {
	part := s.components[path]
	if part == nil {
		part = &component{parent: s.open(dir), routes: map[*route]bool{}}
		part.parent.components++
		if part.parent.pollReason.kind != hasEvents {
			part.polling = s.poller.add(path, oneName)
		}
		s.components[path] = part
	}
	if !part.routes[r] {
		part.routes[r] = true
		r.components = append(r.components, path)
	}
}

// detach undoes attach. It does nothing to a route that is not attached.
func (s *watchSet) detach(r *route) {
	end, components := s.folders[r.end], r.components
	r.end, r.components, r.exists = "", nil, false
	switch {
	case end == nil:
	case r.kind == followRoute:
		end.followers--
		s.update(end)
	case r.kind == rootRoute:
		s.removeTree(end)
		s.tooLarge = false
	case end.tree == linkedTree && !s.isSubfolder(end):
		s.removeTree(end)
	}
	for _, path := range components {
		part := s.components[path]
		delete(part.routes, r)
		if len(part.routes) > 0 {
			continue
		}
		delete(s.components, path)
		s.poller.remove(part.polling)
		part.parent.components--
		s.update(part.parent)
	}
}
