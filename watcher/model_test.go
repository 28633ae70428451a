package watcher

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"
)

var seeds = flag.Int("seeds", 2, "how many random histories to play in each setting")

// scramble makes one random change. Many fail, which is as good as any other.
func (s *story) scramble(random *rand.Rand) {
	pick := func() string {
		path := []string{s.root, s.root, s.base + "/out"}[random.IntN(3)]
		for range 1 + random.IntN(3) {
			path += "/" + []string{"a", "b", "nfs"}[random.IntN(3)]
		}
		return path
	}
	switch path := pick(); random.IntN(10) {
	case 0, 1, 2:
		_ = os.MkdirAll(path, 0o755)
	case 3, 4:
		_ = os.WriteFile(path+"/x.h", fmt.Append(nil, random.Int()), 0o644)
	case 5, 6, 7:
		_ = os.Rename(path, pick())
	case 8:
		_ = os.Symlink(pick(), path)
	case 9:
		_ = os.RemoveAll(path)
	}
}

// reachable lists the real folders that must be under watch.
func (s *story) reachable(followed []string) (folders []string) {
	var visit func(dir string)
	visit = func(dir string) {
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			target, _ := filepath.EvalSymlinks(path)
			switch {
			case err != nil || !stampOf(target).isDir():
			case !entry.IsDir():
				visit(target)
			case slices.Contains(folders, path):
				return fs.SkipDir
			default:
				folders = append(folders, path)
			}
			return nil
		})
	}
	visit(s.root)
	for _, path := range followed {
		if target, _ := filepath.EvalSymlinks(path); stampOf(target).isDir() {
			folders = append(folders, target)
		}
	}
	return folders
}

// After any flurry of changes, a write to any folder must be reported.
func TestRandomHistoriesLoseNoFolder(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*story){
		"events":      func(*story) {},
		"partly NFS":  (*story).onNFS,
		"watch limit": func(s *story) { s.limitWatches(6) },
	} {
		for seed := range *seeds {
			t.Run(fmt.Sprint(name, " ", seed), func(t *testing.T) {
				t.Parallel()
				s, random := newStory(t), rand.New(rand.NewPCG(uint64(seed), 0))
				prepare(s)
				s.sh("mkdir ../out")
				s.watch()
				followed := []string{s.base + "/out/a/b", s.base + "/out/nfs", s.root + "/b/a"}
				s.Follow(followed)
				for round := range 3 {
					for range 200 {
						s.scramble(random)
					}
					var probes []string
					for _, dir := range s.reachable(followed) {
						probes = append(probes, fmt.Sprint(dir, "/probe", round))
					}
					s.probe(probes)
				}
			})
		}
	}
}

// probe writes files until each has been reported by its own name, which only
// a standing watch on its folder can do.
func (s *story) probe(paths []string) {
	again, giveUp := time.Tick(activePause), time.After(patience)
	for len(paths) > 0 {
		select {
		case <-again:
			for _, path := range paths {
				s.must(os.WriteFile(path, []byte("x"), 0o644))
			}
		case batch := <-s.Batches():
			paths = slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(batch.Paths, path) })
		case <-giveUp:
			s.Fatalf("never reported: %q", paths)
		}
	}
}

func TestRandomHistoriesLeakNothing(t *testing.T) {
	for seed := range 10 * *seeds {
		s, random := newStory(t), rand.New(rand.NewPCG(uint64(seed), 1))
		s.sh("mkdir ../out")
		events, err := fsnotify.NewBufferedWatcher(eventBuffer)
		s.must(err)
		go (&loop{}).watchErrors(events.Errors)
		s.onNFS()
		set := newWatchSet(s.options(), s.sys, events)
		set.follow([]string{s.base + "/out/a/b", s.root + "/b/a"})
		for step := range 300 {
			s.scramble(random)
			for len(events.Events) > 0 {
				set.handle(<-events.Events)
			}
			if step%10 == 0 {
				for _, item := range set.poller.current() {
					for _, event := range item.scan() {
						set.handle(event)
					}
				}
				set.recrawlLinks()
			}
		}
		set.follow(nil)
		set.detach(set.root)
		left := []int{
			len(set.folders), len(set.watched), len(set.components), len(set.links), len(set.poller.items),
			len(events.WatchList()), set.used[rootTree].entries, set.used[linkedTree].entries,
		}
		s.must(events.Close())
		if slices.Max(left) != 0 || slices.Min(left) != 0 {
			t.Fatalf("seed %d left %v", seed, left)
		}
	}
}
