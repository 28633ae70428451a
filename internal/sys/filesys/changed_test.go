package filesys

import (
	"os"
	"testing"
)

func TestAFileIsPlacedAnewWithItsFolder(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	root := t.TempDir()
	must(os.MkdirAll(root+"/backup/inner", 0o700))
	must(os.WriteFile(root+"/backup/inner/k.cu", nil, 0o600))
	written := Placed(root + "/backup/inner/k.cu")
	for !Changed(root + "/backup/inner/app").After(written) {
		must(os.WriteFile(root+"/backup/inner/app", []byte("new"), 0o600))
	}
	if got := Placed(root + "/backup/inner/k.cu"); !got.Equal(written) {
		t.Errorf("a new neighbour moved its date from %v to %v", written, got)
	}
	must(os.Rename(root+"/backup", root+"/src"))
	if !Placed(root + "/src/inner/k.cu").After(written) {
		t.Error("the move of its folder does not show")
	}
	if !Placed(root + "/src/absent").IsZero() {
		t.Error("a file that is not there has a date")
	}
}
