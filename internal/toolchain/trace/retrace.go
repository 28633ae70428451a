package trace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/toolchain"
)

// retracer repeats a pass's searches on the disk, and writes what they touch into pre.
type retracer struct {
	pre     *toolchain.Preprocessed
	cmd     toolchain.Command
	folders []string
	angle   int
	isFile  map[string]bool
	real    map[string]string
}

// Retrace adds to pre all that the pass read and looked for. forced are the -include names.
func (t *Trace) Retrace(pre *toolchain.Preprocessed, job *toolchain.Job, chain Chain, forced []string) {
	r := retracer{pre: pre, cmd: job.Command, angle: chain.Angle, isFile: map[string]bool{}, real: map[string]string{}}
	for _, folder := range chain.Folders {
		r.folders = append(r.folders, r.cmd.Abs(folder))
	}
	r.noteChain(job, chain)
	pre.Sources = append(pre.Sources, job.Source)
	// GCC prints no directive for these.
	for _, name := range forced {
		r.search(include{name: name}, 0)
	}
	foundAt := make([]int, len(t.includes))
	for i, inc := range t.includes {
		after := -1
		if inc.from >= 0 {
			after = foundAt[inc.from]
		}
		if inc.name == "" {
			foundAt[i] = r.unannounced(inc.entered)
		} else {
			foundAt[i] = r.search(inc, after+1)
		}
	}
}

func (r *retracer) noteChain(job *toolchain.Job, chain Chain) {
	pre := r.pre
	pre.Chain = append(pre.Chain, r.folders...)
	for _, folder := range chain.Missing {
		pre.Probed = append(pre.Probed, r.cmd.Abs(folder))
		if info, err := os.Stat(r.cmd.Abs(folder)); err == nil && info.IsDir() {
			pre.InputsChanged = true
		}
	}
	// A file in a folder's place is dropped without being listed, and Clang may list the wrong one of two duplicates.
	for _, folder := range slices.Concat(job.Search.Quote, job.Search.Angle) {
		if !slices.Contains(r.folders, folder.Path) {
			pre.Probed, pre.Links = append(pre.Probed, folder.Path), append(pre.Links, folder.Path)
		}
	}
	// Which of two names for one folder is dropped decides its place in the search order.
	pre.Links = append(pre.Links, r.folders...)
	for _, folder := range chain.Duplicates {
		pre.Links = append(pre.Links, r.cmd.Abs(folder))
	}
}

// search retraces one include, and returns the index of the folder that held it, or -1.
// next is where #include_next starts, and 0 when that is not known.
func (r *retracer) search(inc include, next int) int {
	if filepath.IsAbs(inc.name) {
		r.try(inc, toolchain.Tidy(inc.name), true)
		return -1
	}
	start := 0
	switch {
	case inc.next && next > 0:
		start = next
	case inc.angled && !inc.next:
		start = r.angle
	}
	// Compilers differ on where #include_next starts in a file that was not found on the path.
	sure := !inc.next || next > 0
	if !inc.angled && (!inc.next || !sure) {
		beside, _ := filepath.Split(inc.includer)
		if r.try(inc, r.cmd.Abs(beside+inc.name), sure) {
			return -1
		}
	}
	for i := start; i < len(r.folders); i++ {
		if r.try(inc, toolchain.Tidy(r.folders[i]+"/"+inc.name), sure) {
			return i
		}
	}
	if inc.entered != "" {
		r.pre.InputsChanged = true
		r.pre.Sources = append(r.pre.Sources, r.cmd.Abs(inc.entered))
	}
	return -1
}

// try looks at one candidate, and reports whether the search ended there.
func (r *retracer) try(inc include, path string, sure bool) bool {
	if !r.exists(path) {
		return false
	}
	entered := r.cmd.Abs(inc.entered)
	switch {
	case inc.entered == "":
		r.pre.Sources = append(r.pre.Sources, path)
		return sure
	case entered != path && !sameFile(entered, path):
		r.pre.Probed = append(r.pre.Probed, path)
		r.pre.InputsChanged = r.pre.InputsChanged || sure
		return false
	}
	r.pre.Sources = append(r.pre.Sources, path)
	if entered != path {
		r.noteAlias(inc.name, path, entered)
	}
	return true
}

// noteAlias covers a compiler that knows a file by another name, and looks beside that name for
// the file's own includes. GCC does so when a system header's real path is shorter.
func (r *retracer) noteAlias(name, path, entered string) {
	if folder, ok := strings.CutSuffix(path, "/"+name); ok {
		if _, known := r.real[folder]; !known {
			r.real[folder], _ = filepath.EvalSymlinks(folder)
		}
		if r.real[folder]+"/"+name == entered {
			r.pre.Links = append(r.pre.Links, folder)
			return
		}
	}
	r.pre.Links = append(r.pre.Links, path, entered)
}

// unannounced covers a file that the compiler opened by itself, such as stdc-predef.h.
func (r *retracer) unannounced(entered string) int {
	path := r.cmd.Abs(entered)
	if slices.Contains(r.pre.Sources, path) || !r.exists(path) {
		return -1
	}
	for i := len(r.folders) - 1; i >= 0; i-- {
		if name, ok := strings.CutPrefix(path, r.folders[i]+"/"); ok {
			r.exists(r.cmd.Abs(name)) // A forced include is first looked for in the working folder.
			for _, earlier := range r.folders[:i] {
				r.exists(earlier + "/" + name)
			}
		}
	}
	r.pre.Sources = append(r.pre.Sources, path)
	return -1
}

// exists reports whether path is a file, and notes it as absent if not.
func (r *retracer) exists(path string) bool {
	isFile, known := r.isFile[path]
	if !known {
		info, err := os.Stat(path)
		isFile = err == nil && !info.IsDir()
		r.isFile[path] = isFile
		if !isFile {
			r.pre.Absent = append(r.pre.Absent, path)
		}
	}
	return isFile
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
