package watcher

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// treeKind says which kind of recursive watch a folder is part of.
type treeKind int

const (
	noTree treeKind = iota
	// linkedTree is behind a link, and watched only as far as a budget goes.
	linkedTree
	rootTree
)

// addTree watches the tree at a real path, nearest folders first, and returns how
// many entries it holds.
func (s *watchSet) addTree(path, pathFromRoot string, tree treeKind) int {
	budget := s.sys.maxTree.minus(s.used[rootTree])
	if tree == linkedTree {
		budget = s.sys.maxAllLinks.minus(s.used[linkedTree]).atMost(s.sys.maxLink)
	}
	type visit struct{ path, pathFromRoot string }
	var spent size
	for queue := []visit{{path, pathFromRoot}}; len(queue) > 0; queue = queue[1:] {
		next := queue[0]
		if known := s.folders[next.path]; known != nil && known.tree >= tree {
			continue
		}
		f, entries := s.addFolder(next.path, next.pathFromRoot, tree, budget.minus(spent))
		if f == nil {
			s.tooLarge = s.tooLarge || tree == rootTree
			break
		}
		spent = spent.plus(size{1, len(entries)})
		for _, entry := range entries {
			if !entry.IsDir() && entry.Type()&fs.ModeSymlink == 0 {
				continue
			}
			path := filepath.Join(f.path, entry.Name())
			if s.noteEntry(f, path, entry.Type()) {
				queue = append(queue, visit{path, f.fromRoot(path)})
			}
		}
	}
	return spent.entries
}

// addFolder watches one folder as part of a tree and lists it, unless it does not fit in room.
func (s *watchSet) addFolder(path, pathFromRoot string, tree treeKind, room size) (*folder, []fs.DirEntry) {
	// A link can lead to anything, and polling would list all of it at once.
	if room.folders <= 0 || tree == linkedTree && len(readDir(path, room.entries+1)) > room.entries {
		return nil, nil
	}
	s.removeTree(s.folders[path]) // Root takes over from a link
	f := s.open(path)
	f.tree, f.pathFromRoot = tree, pathFromRoot
	s.update(f)
	entries := readDir(path, room.entries+1)
	f.entries = len(entries)
	s.used[tree] = s.used[tree].plus(size{1, f.entries})
	if len(entries) > room.entries {
		s.removeTree(f)
		return nil, nil
	}
	return f, entries
}

func (f *folder) fromRoot(path string) string {
	if f.pathFromRoot == f.path {
		return path
	}
	return filepath.Join(f.pathFromRoot, filepath.Base(path))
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
	pathFromRoot := parent.fromRoot(path)
	switch skip := s.options.Skip != nil && s.options.Skip(pathFromRoot); {
	case isLink && !skip:
		addToSet(&parent.links, path)
		s.links[path] = &route{path: path, kind: linkRoute, pathFromRoot: pathFromRoot}
		s.attach(s.links[path])
	case !isLink && skip:
		addToSet(&parent.skipped, path)
	case !isLink:
		addToSet(&parent.subfolders, path)
		return true
	}
	return false
}

// discoverEntry watches what is now at path, and returns how many entries it holds.
func (s *watchSet) discoverEntry(parent *folder, path string) int {
	if info, err := os.Lstat(path); err == nil && s.noteEntry(parent, path, info.Mode()) {
		return s.addTree(path, parent.fromRoot(path), parent.tree)
	}
	return 0
}

// forgetEntry undoes noteEntry and the crawl that followed it.
func (s *watchSet) forgetEntry(parent *folder, path string) {
	delete(parent.skipped, path)
	if parent.subfolders[path] {
		delete(parent.subfolders, path)
		if sub := s.folders[path]; sub != nil && sub.tree <= parent.tree {
			s.removeTree(sub)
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

// removeTree takes a folder and all below it out of their tree.
func (s *watchSet) removeTree(f *folder) {
	if f == nil || f.tree == noTree {
		return
	}
	was, subfolders, links := f.tree, f.subfolders, f.links
	s.relink = s.relink || len(s.links) > 0
	s.used[was] = s.used[was].minus(size{1, f.entries})
	f.tree, f.subfolders, f.links, f.skipped = noTree, nil, nil, nil
	s.update(f)
	for path := range subfolders {
		if sub := s.folders[path]; sub != nil && sub.tree <= was {
			s.removeTree(sub)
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

// crawlLink crawls what a link leads to, unless it is watched already. A link to
// a folder above Root is a loop, and would bring in all of Root's neighbours.
func (s *watchSet) crawlLink(link *route) {
	if link.end == "" || link.refused || s.inTree(link.end) {
		return
	}
	end := link.end
	if !s.isAboveRoot(end) {
		below := s.addTree(end, link.pathFromRoot, linkedTree)
		if s.inTree(end) {
			s.report(change{path: end, created: true, below: below})
			return
		}
	}
	link.refused = true
}

func (s *watchSet) isAboveRoot(path string) bool {
	return path == "/" || strings.HasPrefix(s.options.Root, path+"/")
}

func (s *watchSet) inTree(path string) bool {
	f := s.folders[path]
	return f != nil && f.tree != noTree
}

// recrawlLinks gives back to the remaining links what they shared with dropped trees.
func (s *watchSet) recrawlLinks() {
	if !s.relink {
		return
	}
	s.relink = false
	for _, link := range s.links {
		s.newLinks = append(s.newLinks, link)
	}
	s.runDeferred()
}

func addToSet(set *map[string]bool, path string) {
	if *set == nil {
		*set = map[string]bool{}
	}
	(*set)[path] = true
}
