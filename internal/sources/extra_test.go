package sources

import (
	"os"
	"slices"
	"testing"

	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

func TestWhatARecordHasWatched(t *testing.T) {
	bin := t.TempDir()
	if err := os.WriteFile(bin+"/gcc", nil, 0o700); err != nil {
		t.Fatal(err)
	}
	k := &project.Kernel{Name: "k.cu", Job: &toolchain.Job{Command: toolchain.Command{Dir: "/", Env: []string{"PATH=" + bin + ":/usr/bin"}}}}
	var x extraInputs
	absent, _ := x.addRecord(k, &record.Record{Inside: []record.Fact{
		{Kind: record.Program, Path: "gcc", Value: "/usr/bin/gcc"}, {Kind: record.Listing, Path: "/work/set[1]/*"},
	}})
	if !slices.Contains(absent, bin+"/gcc") {
		t.Errorf("a compiler that has just appeared is not among %q", absent)
	}
	reach := map[string][]string{}
	if x.addReach(reach, []string{"/work/set[1]/new"}); reach[k.Name] == nil {
		t.Error("a new file in a listed folder reaches nothing")
	}
}
