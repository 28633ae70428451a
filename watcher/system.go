package watcher

import "github.com/fsnotify/fsnotify"

// size measures a tree.
type size struct{ folders, entries int }

func (a size) plus(b size) size   { return size{a.folders + b.folders, a.entries + b.entries} }
func (a size) minus(b size) size  { return size{a.folders - b.folders, a.entries - b.entries} }
func (a size) atMost(b size) size { return size{min(a.folders, b.folders), min(a.entries, b.entries)} }

// system holds what tests replace to get faults that they cannot cause.
type system struct {
	newEvents func() (*fsnotify.Watcher, error)
	addWatch  func(events *fsnotify.Watcher, dir string) error
	// remoteFileSystem names dir's file system if changes to it can come
	// without events, and is "" otherwise.
	remoteFileSystem func(dir string) string

	maxTree, maxLink, maxAllLinks size
}

// eventBuffer triples the kernel's queue, which fills while a folder is crawled.
const eventBuffer = 1 << 15

func realSystem() system {
	return system{
		newEvents:        func() (*fsnotify.Watcher, error) { return fsnotify.NewBufferedWatcher(eventBuffer) },
		addWatch:         (*fsnotify.Watcher).Add,
		remoteFileSystem: remoteFileSystem,
		// Ten times a tree the size of LLVM's.
		maxTree: size{folders: 200_000, entries: 2_000_000},
		// Enough for a linked library, and quick to give up on a data set.
		maxLink:     size{folders: 2_000, entries: 50_000},
		maxAllLinks: size{folders: 10_000, entries: 200_000},
	}
}
