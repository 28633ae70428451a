package nvrtc

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// findLibrary returns the NVRTC that the user's program would load, else that of the toolkit, else "".
func findLibrary(cmd toolchain.Command) string {
	folders := filepath.SplitList(cmd.Getenv("LD_LIBRARY_PATH"))
	for _, home := range slices.Concat([]string{cmd.Toolkit("nvcc")}, cmd.CUDAHomes(), []string{"/usr"}) {
		folders = append(folders, libraryFolders(home)...)
	}
	return firstLibrary(folders)
}

func libraryFolders(home string) (folders []string) {
	for _, folder := range []string{"lib64", "lib", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu"} {
		folders = append(folders, filepath.Join(home, folder))
	}
	return folders
}

// firstLibrary returns the newest NVRTC in the first folder that has one.
func firstLibrary(folders []string) string {
	const newest, oldest = 16, 11 // Trying names costs less than listing /usr/lib.
	for _, folder := range slices.DeleteFunc(folders, func(f string) bool { return !filepath.IsAbs(f) || !filesys.Exists(f) }) {
		for major := newest; major >= oldest; major-- {
			name := "libnvrtc.so." + strconv.Itoa(major)
			if major == oldest {
				name += ".2"
			}
			if path := filepath.Join(folder, name); filesys.Exists(path) {
				return path
			}
		}
	}
	return ""
}

// builtins lists the libraries beside NVRTC that can hold its built-in header and device functions.
func builtins(library string) (paths []string) {
	real, _ := filepath.EvalSymlinks(library)
	entries, _ := os.ReadDir(filepath.Dir(real))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "libnvrtc-builtins.so.") && entry.Type().IsRegular() {
			paths = append(paths, filepath.Join(filepath.Dir(real), entry.Name()))
		}
	}
	return paths
}
