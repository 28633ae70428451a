package watcher

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"testing"
	"time"
)

func TestSaves(t *testing.T) {
	inBothModes(t, func(s *story) {
		const file = "src é/a b.cu"
		s.sh(`mkdir 'src é'; echo 0 > 'src é/a b.cu'`)
		s.watch()
		for _, save := range []string{
			`: > 4913; rm 4913; mv "$f" "$f~"; echo 1 > "$f"; chmod 644 "$f"; rm "$f~"`, // vim
			`echo 2 > "$f"`, // VS Code
			`echo 3 > "$f"___jb_tmp___; mv "$f" "$f"___jb_old___; mv "$f"___jb_tmp___ "$f"; rm "$f"___jb_old___`, // JetBrains
			`sed -i s/3/4/ "$f"`,
			`touch -r "$f" ../time; echo 5 > "$f"; touch -r ../time "$f"`,
			`chmod 600 "$f"`,
			`: > "$f"`,
			`rm "$f"`,
			`ln -s elsewhere "$f"`,
		} {
			s.expect("f='"+file+"'; "+save, file)
		}
	})
}

func TestFoldersComeAndGo(t *testing.T) {
	inBothModes(t, func(s *story) {
		s.watch()
		s.expect("mkdir -p a/b/c; echo 1 > a/b/c/x.h", "a")
		s.expect("echo 2 > a/b/c/x.h", "a/b/c/x.h")
		s.expect("mv a z", "a", "z")
		s.expect("echo 3 > z/b/c/x.h", "z/b/c/x.h")
		s.expect("mkdir -p a/b/c", "a")
		s.expect("mv a t; mv z a; mv t z", "a", "z")
		s.expect("echo 4 > a/b/c/x.h; echo 4 > z/b/c/y.h", "a/b/c/x.h", "z/b/c/y.h")
		s.sh("rm -r a; mkdir -p a/b/c")
		s.drain()
		s.expect("echo 5 > a/b/c/x.h", "a/b/c/x.h")
		s.expect("mv a ../out", "a")
		s.expectSilence("echo 6 > ../out/b/c/x.h")
		s.expect("mv ../out back", "back")
		s.expect("echo 7 > back/b/c/x.h", "back/b/c/x.h")
		s.expect("rm -r back; echo 8 > back", "back")
	})
}

func TestFolderBecomesReadable(t *testing.T) {
	inBothModes(t, func(s *story) {
		s.sh("mkdir -p locked/sub; chmod 0 locked")
		s.watch()
		s.expect("chmod 755 locked", "locked")
		s.expect("echo 1 > locked/sub/x.h", "locked/sub/x.h")
	})
}

func TestRootIsReplaced(t *testing.T) {
	inBothModes(t, func(s *story) {
		s.watch()
		s.sh("mv ../root ../old")
		s.await(".")
		s.expect("mkdir -p new/src; mv new root", ".")
		s.expect("echo 1 > src/a.cu", "src/a.cu")
	})
}

func TestSkippedFoldersAreSilent(t *testing.T) {
	inBothModes(t, func(s *story) {
		s.sh("mkdir ../scratch sub; ln -s ../../scratch sub/build")
		s.watch()
		s.expectSilence("mkdir -p build/cache; echo 1 > build/cache/a.cubin")
		s.expectSilence("echo 2 > build/a.cubin; touch build; echo 2 > sub/build/a.cubin")
		s.expectSilence("rm -r build")
		s.expect("echo 1 > build", "build")
		s.expect("rm build; mkdir build", "build")
	})
}

func TestLinkedFolders(t *testing.T) {
	inBothModes(t, func(s *story) {
		s.sh("mkdir -p ../v1/sub ../v2/sub in; ln -s ../v1 lib; ln -s ../v1 twin; ln -s in near; ln -s ../later dangling")
		s.watch()
		s.expect("echo 1 > lib/sub/x.h; echo 1 > near/y.h", "../v1/sub/x.h", "in/y.h")
		s.expect("mkdir lib/new", "../v1/new")
		s.expect("ln -sfn ../v2 lib", "lib")
		s.expect("echo 2 > lib/sub/x.h; echo 2 > twin/new/x.h", "../v2/sub/x.h", "../v1/new/x.h")
		s.expect("rm twin near", "twin", "near")
		s.expectSilence("echo 3 > ../v1/sub/x.h")
		s.expect("echo 3 > in/y.h", "in/y.h")
		s.expect("mkdir ../later", "dangling")
		s.expect("echo 4 > dangling/x.h", "../later/x.h")
	})
}

func TestLinkLoops(t *testing.T) {
	inBothModes(t, func(s *story) {
		s.sh(`mkdir ../a ../b ../neighbour; ln -s . self; ln -s .. up; ln -s p q; ln -s q p
			ln -s ../a a; ln -s ../b ../a/b; ln -s ../a ../b/a; ln -s ../root ../b/root`)
		s.watch()
		s.expect("echo 1 > self/self/x.h; echo 1 > a/b/a/b/y.h", "x.h", "../b/y.h")
		s.expectSilence("echo 1 > ../neighbour/x.h")
		s.expect("rm a", "a")
		s.expectSilence("echo 2 > ../b/y.h")
	})
}

func TestHugeTreeBehindLinkIsCutShort(t *testing.T) {
	inBothModes(t, func(s *story) {
		s.sys.maxLink = size{folders: 2, entries: 5}
		s.sh("mkdir -p ../deep/1/2/3 ../wide; ln -s ../deep ../wide .; cd ../wide; touch 1 2 3 4 5 6")
		s.watch()
		s.expect("echo 1 > deep/1/x.h", "../deep/1/x.h")
		s.expectSilence("echo 1 > deep/1/2/3/x.h; echo 1 > wide/1")
		s.follow("../deep/1/2/3")
		s.expect("echo 2 > deep/1/2/3/x.h", "../deep/1/2/3/x.h")
	})
}

func TestFollow(t *testing.T) {
	inBothModes(t, func(s *story) {
		s.sh("mkdir -p ../sdk/include/sub build/gen src")
		s.watch()
		if !s.follow("../sdk/include", "build/gen", "src") || s.follow("src", "build/gen", "../sdk/include", "src") {
			s.Fatal("added must be true the first time only")
		}
		s.expect("echo 1 > ../sdk/include/x.h; echo 1 > build/gen/y.h", "../sdk/include/x.h", "build/gen/y.h")
		s.expectSilence("echo 1 > ../sdk/include/sub/x.h; echo 1 > ../sdk/README; echo 1 > build/a.o")
		s.expect("mv ../sdk ../old; mkdir -p ../sdk/include", "../sdk/include")
		s.expect("echo 2 > ../sdk/include/x.h", "../sdk/include/x.h")
		s.expect("rm -r build", "build/gen")
		s.expect("mkdir -p build/gen", "build/gen")
		s.expect("echo 2 > build/gen/y.h", "build/gen/y.h")
		if s.follow() {
			s.Fatal("nothing was added")
		}
		s.expectSilence("echo 3 > ../sdk/include/x.h; echo 3 > build/gen/y.h")
		s.expect("echo 1 > src/a.cu", "src/a.cu")
	})
}

func TestFollowWhatIsNotThereYet(t *testing.T) {
	inBothModes(t, func(s *story) {
		s.sh("mkdir -p ../12/include ../13/include")
		s.watch()
		s.follow("../opt/cuda/include")
		s.expectSilence("mkdir ../opt")
		s.expect("ln -s ../12 ../opt/cuda", "../opt/cuda/include")
		s.expect("ln -sfn ../13 ../opt/cuda", "../opt/cuda/include")
		s.expect("echo 1 > ../opt/cuda/include/x.h", "../13/include/x.h")
	})
}

func TestSlowReaderGetsOneMergedBatch(t *testing.T) {
	l := loop{}
	l.deliver(Batch{Paths: []string{"/c", "/a"}, Rescan: true})
	l.deliver(Batch{Paths: []string{"/b", "/a"}})
	if got := fmt.Sprint(l.unread); got != "{[/a /b /c] true}" {
		t.Fatal(got)
	}
}

func TestCloseEndsBatches(t *testing.T) {
	inBothModes(t, func(s *story) {
		s.watch()
		s.write("unread.cu")
		s.must(s.Close())
		if _, open := <-s.Batches(); open || s.follow("late") {
			s.Fatal("the watcher still works")
		}
	})
}

func TestRootMustBeAFolder(t *testing.T) {
	s := newStory(t)
	s.write("file")
	if _, err := New(Options{Root: s.path("absent")}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an absent root: %v", err)
	}
	if _, err := New(Options{Root: s.path("file")}); err == nil {
		t.Error("a file was taken as the root")
	}
}

func BenchmarkSaveToBatch(b *testing.B) {
	for name, save := range map[string]func(s *story, file string){
		"in place": (*story).write,
		"by rename": func(s *story, file string) {
			s.write(file + ".tmp")
			s.must(os.Rename(s.path(file+".tmp"), s.path(file)))
		},
	} {
		b.Run(name, func(b *testing.B) {
			s := newStory(b)
			s.write("a.cu")
			s.watch()
			for b.Loop() {
				b.StopTimer()
				time.Sleep(busyPause) // no person saves faster
				save(s, "a.cu")
				b.StartTimer()
				s.await("a.cu")
			}
		})
	}
}
