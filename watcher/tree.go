package watcher

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// owner says which kind of recursive watch a folder is part of.
type owner int

const (
	nobody owner = iota
	// linkedTree is behind a link, and watched only as far as a budget goes.
	linkedTree
	rootTree
)

// grow watches the tree at a real path, nearest folders first, and returns how
// many entries it holds.
func (s *watchSet) grow(path, alias string, owner owner) int {
	budget := s.sys.maxTree.minus(s.used[rootTree])
	if owner == linkedTree {
		budget = s.sys.maxAllLinks.minus(s.used[linkedTree]).atMost(s.sys.maxLink)
	}
	type visit struct{ path, alias string }
	var spent size
	for queue := []visit{{path, alias}}; len(queue) > 0; queue = queue[1:] {
		next := queue[0]
		if known := s.folders[next.path]; known != nil && known.owner >= owner {
			continue
		}
		f, entries := s.claim(next.path, next.alias, owner, budget.minus(spent))
		if f == nil {
			s.tooLarge = s.tooLarge || owner == rootTree
			break
		}
		spent = spent.plus(size{1, len(entries)})
		for _, entry := range entries {
			if !entry.IsDir() && entry.Type()&fs.ModeSymlink == 0 {
				continue
			}
			path := filepath.Join(f.path, entry.Name())
			if s.noteEntry(f, path, entry.Type()) {
				queue = append(queue, visit{path, f.aliasOf(path)})
			}
		}
	}
	return spent.entries
}

// claim watches one folder for owner and lists it, unless it does not fit in room.
func (s *watchSet) claim(path, alias string, owner owner, room size) (*folder, []fs.DirEntry) {
	// A link can lead to anything, and polling would list all of it at once.
	if room.folders <= 0 || owner == linkedTree && len(readDir(path, room.entries+1)) > room.entries {
		return nil, nil
	}
	s.prune(s.folders[path]) // Root takes over from a link
	f := s.open(path)
	f.owner, f.alias = owner, alias
	s.update(f)
	entries := readDir(path, room.entries+1)
	f.entries = len(entries)
	s.used[owner] = s.used[owner].plus(size{1, f.entries})
	if len(entries) > room.entries {
		s.prune(f)
		return nil, nil
	}
	return f, entries
}

func (f *folder) aliasOf(path string) string {
	if f.alias == f.path {
		return path
	}
	return filepath.Join(f.alias, filepath.Base(path))
}

// noteEntry files an entry of a tree's folder, and says whether to crawl it.
func (s *watchSet) noteEntry(parent *folder, path string, kind fs.FileMode) (crawl bool) {
	isLink := kind&fs.ModeSymlink != 0
	if isLink {
		// A link that leads nowhere yet may come to lead to a folder.
		if target, err := os.Stat(path); err == nil && !target.IsDir() {
			return false
		}
	} else if !kind.IsDir() {
		return false
	}
	alias := parent.aliasOf(path)
	switch skip := s.options.Skip != nil && s.options.Skip(alias); {
	case isLink && !skip:
		mark(&parent.links, path)
		s.links[path] = &route{path: path, kind: linkRoute, alias: alias}
		s.attach(s.links[path])
	case !isLink && skip:
		mark(&parent.skipped, path)
	case !isLink:
		mark(&parent.subfolders, path)
		return true
	}
	return false
}

// discoverEntry watches what is now at path, and returns how many entries it holds.
func (s *watchSet) discoverEntry(parent *folder, path string) int {
	if info, err := os.Lstat(path); err == nil && s.noteEntry(parent, path, info.Mode()) {
		return s.grow(path, parent.aliasOf(path), parent.owner)
	}
	return 0
}

// forgetEntry undoes noteEntry and the crawl that followed it.
func (s *watchSet) forgetEntry(parent *folder, path string) {
	delete(parent.skipped, path)
	if parent.subfolders[path] {
		delete(parent.subfolders, path)
		if sub := s.folders[path]; sub != nil && sub.owner <= parent.owner {
			s.prune(sub)
		}
	}
	if parent.links[path] {
		delete(parent.links, path)
		s.forgetLink(path)
	}
}

func (s *watchSet) forgetLink(path string) {
	link := s.links[path]
	delete(s.links, path)
	link.forgotten = true
	s.detach(link)
}

// prune takes a folder and all below it out of their tree.
func (s *watchSet) prune(f *folder) {
	if f == nil || f.owner == nobody {
		return
	}
	was, subfolders, links := f.owner, f.subfolders, f.links
	s.relink = s.relink || len(s.links) > 0
	s.used[was] = s.used[was].minus(size{1, f.entries})
	f.owner, f.subfolders, f.links, f.skipped = nobody, nil, nil, nil
	s.update(f)
	for path := range subfolders {
		if sub := s.folders[path]; sub != nil && sub.owner <= was {
			s.prune(sub)
		}
	}
	for path := range links {
		s.forgetLink(path)
	}
}

func (s *watchSet) isSubfolder(f *folder) bool {
	parent := s.folders[filepath.Dir(f.path)]
	return parent != nil && parent.subfolders[f.path]
}

// growLink crawls what a link leads to, unless it is watched already. A link to
// a folder above Root is a loop, and would bring in all of Root's neighbours.
func (s *watchSet) growLink(link *route) {
	if link.end == "" || link.refused || s.owned(link.end) {
		return
	}
	end := link.end
	if !s.isAboveRoot(end) {
		below := s.grow(end, link.alias, linkedTree)
		if s.owned(end) {
			s.report(change{path: end, created: true, below: below})
			return
		}
	}
	link.refused = true
}

func (s *watchSet) isAboveRoot(path string) bool {
	return path == "/" || strings.HasPrefix(s.options.Root, path+"/")
}

func (s *watchSet) owned(path string) bool {
	f := s.folders[path]
	return f != nil && f.owner != nobody
}

// regrowLinks gives back to the remaining links what they shared with dropped trees.
func (s *watchSet) regrowLinks() {
	if !s.relink {
		return
	}
	s.relink = false
	for _, link := range s.links {
		s.newLinks = append(s.newLinks, link)
	}
	s.finish()
}

func mark(set *map[string]bool, path string) {
	if *set == nil {
		*set = map[string]bool{}
	}
	(*set)[path] = true
}
