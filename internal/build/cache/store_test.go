package cache

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func TestAResultSurvivesARestart(t *testing.T) {
	s := newStore(t)
	source := filepath.Join(t.TempDir(), "a.out")
	overwrite(t, source, artifact("a"))
	want := Entry{Data: []byte("record"), Blobs: []Blob{must(s.PutFile(source, ".cubin")), must(s.PutBlob(nil, ""))}}
	check(t, s.Put(Result, keyOf("a"), want))

	s = must(Open(s.Dir()))
	if got := must(s.Get(Result, keyOf("a"))); !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
	equal(t, "content", string(must(s.ReadBlob(want.Blobs[0]))), string(artifact("a")))
	equal(t, "extension", filepath.Ext(s.Path(want.Blobs[0])), ".cubin")
	equal(t, "mode", must(os.Stat(s.Path(want.Blobs[0]))).Mode(), blobMode)
	_, err := s.Get(Manifest, keyOf("a"))
	equal(t, "the key under another kind", err, ErrNotFound)

	check(t, s.Delete(Result, keyOf("a")))
	check(t, s.Delete(Result, keyOf("a")))
	_, err = s.Get(Result, keyOf("a"))
	equal(t, "after Delete", err, ErrNotFound)
}

func TestOtherUsersCanReadNothing(t *testing.T) {
	s := newStore(t)
	build(t, s, "a")
	s.Count(map[Counter]int64{"hit": 1})
	check(t, s.Hold("project", []Ref{resultRef("a")}))
	defer must(s.Scratch()).Remove()
	s.StateDir("project")
	walk(t, s.Dir(), func(path string, info fs.FileInfo) { equal(t, "others' access to "+path, info.Mode()&0o077, 0) })
}

func TestEveryCutOrFlipOfAnEntryIsAMissWithACause(t *testing.T) {
	s := newStore(t)
	build(t, s, "a")
	path := s.entryPath(resultRef("a"))
	good := must(os.ReadFile(path))
	for i := range good {
		overwrite(t, path, good[:i])
		_, err := s.Get(Result, keyOf("a"))
		equal(t, fmt.Sprint("cut at ", i), cause(err), Truncated)

		flipped := bytes.Clone(good)
		flipped[i] ^= 1
		overwrite(t, path, flipped)
		if _, err := s.Get(Result, keyOf("a")); cause(err) == "" {
			t.Fatalf("flip at %d: %v", i, err)
		}
	}
	for _, other := range []Ref{resultRef("b"), {Stage, keyOf("a")}} {
		overwrite(t, s.entryPath(other), good)
		_, err := s.Get(other.Kind, other.Key)
		equal(t, "a copy under another name", cause(err), Altered)
	}
}

func TestStoringABlobAgainMendsIt(t *testing.T) {
	s := newStore(t)
	b := build(t, s, "a")
	source := filepath.Join(t.TempDir(), "a.out")
	overwrite(t, source, artifact("a"))
	for want, content := range map[Damage][]byte{Truncated: artifact("a")[:10], Altered: artifact("b")} {
		for _, mend := range []func() (Blob, error){
			func() (Blob, error) { return s.PutBlob(artifact("a"), ".cubin") },
			func() (Blob, error) { return s.PutFile(source, ".cubin") },
		} {
			overwrite(t, s.Path(b), content)
			_, err := s.ReadBlob(b)
			equal(t, "ReadBlob", cause(err), want)
			equal(t, "CheckBlob", cause(s.CheckBlob(b)), want)
			equal(t, "blob", must(mend()), b)
			check(t, s.CheckBlob(b))
		}
	}
	check(t, os.Remove(s.Path(b)))
	equal(t, "a removed blob", s.CheckBlob(b), ErrNotFound)
}

func TestNamesCannotLeadOutOfTheCache(t *testing.T) {
	s := newStore(t)
	for _, ext := range []string{"/../../x", "./../x", "cubin", ".a\x00", ".\xff", "." + strings.Repeat("x", maxExt)} {
		_, err := s.PutBlob(nil, ext)
		if err == nil || s.Put(Result, Key{}, Entry{Blobs: []Blob{{Ext: ext}}}) == nil || s.Path(Blob{Ext: ext}) != "" {
			t.Errorf("accepted the extension %q", ext)
		}
	}
	if s.Put("../x", Key{}, Entry{}) == nil {
		t.Error("accepted a path as a kind")
	}
	equal(t, "state folder", s.StateDir("../../x"), s.StateDir("x"))
}

func TestAnUnreadableSourceIsNotBlamedOnTheCache(t *testing.T) {
	s := newStore(t)
	for _, source := range []string{t.TempDir(), filepath.Join(t.TempDir(), "absent")} {
		_, err := s.PutFile(source, "")
		if _, blamed := errors.AsType[*WriteError](err); err == nil || blamed {
			t.Errorf("PutFile(%s): %v", source, err)
		}
	}
}

func TestANewerFolderIsRefusedAndUntouched(t *testing.T) {
	running := newStore(t)
	build(t, running, "a")
	overwrite(t, filepath.Join(running.Dir(), markerName), []byte("7\r\n"))
	listing := func() (text string) {
		walk(t, running.Dir(), func(path string, info fs.FileInfo) { text += fmt.Sprintln(path, info.ModTime()) })
		return text
	}
	before := listing()
	_, openErr := Open(running.Dir())
	_, verifyErr := running.Verify()
	for _, err := range []error{openErr, verifyErr, running.Clear()} {
		newer, ok := errors.AsType[*NewerFormatError](err)
		if !ok || *newer != (NewerFormatError{Path: running.Dir(), Found: 7, Supported: Format}) {
			t.Fatalf("got %v", err)
		}
	}
	equal(t, "folder", listing(), before)
}

func TestADamagedMarkerLosesNothing(t *testing.T) {
	s := newStore(t)
	build(t, s, "a")
	overwrite(t, filepath.Join(s.Dir(), markerName), []byte("\x00\x00"))
	equal(t, "results", whole(must(Open(s.Dir()))), "a")
	equal(t, "marker", must(s.checkFormat()), true)
}

func TestDefaultDir(t *testing.T) {
	t.Chdir(t.TempDir())
	equal(t, "set", must(DefaultDir(func(string) string { return "c" })), filepath.Join(must(os.Getwd()), "c"))
	equal(t, "unset", must(DefaultDir(func(string) string { return "" })), filepath.Join(must(os.UserCacheDir()), "kdev"))
}

func TestLimit(t *testing.T) {
	for text, want := range map[string]int64{
		"": 5 << 30, "5G": 5 << 30, "500MB": 500 << 20, "1024": 1024, " 1.5 gib\r": 3 << 29, "64k": 64 << 10, "2T": 2 << 40, "7B": 7, "0": 0,
	} {
		equal(t, text, must(Limit(func(string) string { return text })), want)
	}
	for _, text := range []string{"big", "-1", "5X", "G", "1.2.3", "1e3", "NaN", "5iB", "1,5G", "99999999999T"} {
		if size, err := Limit(func(string) string { return text }); err == nil {
			t.Errorf("read %q as %d", text, size)
		}
	}
}

func TestCountersAddUpAcrossProcesses(t *testing.T) {
	const processes, each = 4, 50
	if s := childStore(); s != nil {
		awaitParent()
		for range each {
			s.Count(map[Counter]int64{"hit": 1, "saved-ms": 10})
		}
		return
	}
	s := newStore(t)
	overwrite(t, s.path(countersArea), []byte(`{"hit": 9, damage`))
	var children []*child
	for range processes {
		children = append(children, startChild(t, s))
	}
	for _, c := range children {
		check(t, c.input.Close())
	}
	for _, c := range children {
		c.finish(t)
	}
	if got, want := s.Counters(), (map[Counter]int64{"hit": processes * each, "saved-ms": 10 * processes * each}); !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestEndlessReasonsStayBounded(t *testing.T) {
	s := newStore(t)
	const reasons = 2 * maxCounters
	for i := range reasons {
		s.Count(map[Counter]int64{Counter(fmt.Sprint("uncacheable: ", i, strings.Repeat("é", 1000))): 1})
	}
	s.Count(map[Counter]int64{"hit": 1})
	counters := s.Counters()
	var total int64
	for name, n := range counters {
		total += n
		equal(t, "name is short", len(name) <= maxCounterName, true)
	}
	equal(t, "total", total, reasons+1)
	equal(t, "hits", counters["hit"], 1)
	equal(t, "names are few", len(counters) <= maxCounters, true)
}
