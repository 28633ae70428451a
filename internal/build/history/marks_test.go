package history

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/kdev-tools/kdev/internal/build/cache"
)

func TestAMarkOutlivesEvictionUntilItIsDeleted(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	store, err := cache.Open(t.TempDir())
	must(err)
	h, err := Open(store, filepath.Join(store.StateDir("projects"), "p", "history"))
	must(err)
	artifact, err := store.PutBlob([]byte("code"), ".cubin")
	must(err)
	must(store.Put(cache.Result, key("k"), cache.Entry{Blobs: []cache.Blob{artifact}}))
	source := filepath.Join(t.TempDir(), "k.cu")
	must(os.WriteFile(source, []byte("text"), 0o600))
	build := Build{Number: 3, Artifact: artifact}
	_, err = h.SetMark("fast", map[string]Build{"k.cu": build}, []string{source, source + ".gone"})
	must(err)

	_, err = store.GC(0)
	must(err)
	mark, found := h.Mark("fast")
	path, _ := h.ArtifactPath(&build)
	code, _ := os.ReadFile(path)
	text, _ := h.Text(mark.Sources[source])
	if !found || mark.Builds["k.cu"].Number != 3 || string(code) != "code" || string(text) != "text" || len(mark.Sources) != 1 {
		t.Fatalf("after eviction: %+v, with %q and %q", mark, code, text)
	}

	must(h.DeleteMark("fast"))
	_, err = store.GC(0)
	must(err)
	marks, _ := h.Marks()
	if _, kept := h.ArtifactPath(&build); kept || len(marks) > 0 {
		t.Errorf("after deletion: marks %v, artifact kept: %v", marks, kept)
	}
}
