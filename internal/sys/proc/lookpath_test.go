package proc

import (
	"errors"
	"os"
	"slices"
	"testing"
)

func TestLookPath(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(
		os.MkdirAll(dir+"/folder/cc", 0o755), os.MkdirAll(dir+"/sdk/lib", 0o755), os.Mkdir(dir+"/plain", 0o755),
		os.WriteFile(dir+"/plain/cc", nil, 0o644), os.WriteFile(dir+"/sdk/cc", nil, 0o755), os.WriteFile(dir+"/here", nil, 0o755),
		os.Symlink("sdk/lib", dir+"/link"),
	); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name, path, found string
		absent            []string
	}{
		{"cc", "none:folder:plain:" + dir + "/sdk:later", dir + "/sdk/cc", []string{dir + "/none/cc", dir + "/folder/cc", dir + "/plain/cc"}},
		{"here", "sdk:", dir + "/here", []string{dir + "/sdk/here"}},
		{"./sdk/cc", "plain", dir + "/sdk/cc", nil},
		{"plain/../sdk/cc", "", dir + "/sdk/cc", nil},
		{"cc", "link/..", dir + "/link/../cc", nil},
		{"nvcc", "sdk", "", []string{dir + "/sdk/nvcc"}},
	} {
		if found, absent := LookPath(c.name, dir, c.path); found != c.found || !slices.Equal(absent, c.absent) {
			t.Errorf("%s on %q: %q after %q", c.name, c.path, found, absent)
		}
	}
}
