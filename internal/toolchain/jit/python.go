package jit

import (
	"bytes"
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"regexp"

	"github.com/kdev-tools/kdev/internal/toolchain"
)

// TritonCaches returns the folders that hold Triton's entries: its own, then those in which Inductor has it write.
func TritonCaches(env []string) []string {
	getenv := toolchain.Command{Env: env}.Getenv
	own := cmp.Or(getenv("TRITON_CACHE_DIR"), cmp.Or(getenv("TRITON_HOME"), getenv("HOME"))+"/.triton/cache")
	name := cmp.Or(getenv("LOGNAME"), getenv("USER"))
	if current, err := user.Current(); name == "" && err == nil {
		name = current.Username
	}
	inductor := cmp.Or(getenv("TORCHINDUCTOR_CACHE_DIR"), cmp.Or(getenv("TMPDIR"), "/tmp")+"/torchinductor_"+name)
	folders := []string{own}
	devices, _ := os.ReadDir(inductor + "/triton") // There are none.
	for _, device := range devices {
		folders = append(folders, filepath.Join(inductor, "triton", device.Name()))
	}
	return folders
}

// Language is a kernel language in Python that kdev cannot compile.
type Language struct {
	Name  string
	Cache string
}

// LanguageOf returns the language that a Python file imports.
func LanguageOf(path string, text []byte, env []string) (Language, bool) {
	getenv := toolchain.Command{Env: env}.Getenv
	userCache := cmp.Or(getenv("XDG_CACHE_HOME"), getenv("HOME")+"/.cache")
	for _, known := range []struct {
		module string
		Language
	}{
		{"numba", Language{"Numba", cmp.Or(getenv("NUMBA_CACHE_DIR"), filepath.Dir(path)+"/__pycache__")}},
		{"warp", Language{"Warp", cmp.Or(getenv("WARP_CACHE_PATH"), userCache+"/warp")}},
		{"cutlass", Language{"CuTe DSL", cmp.Or(getenv("CUTE_DSL_CACHE_DIR"), cmp.Or(getenv("TMPDIR"), "/tmp")+"/"+getenv("USER")+"/cutlass_python_cache")}},
		{"tilelang", Language{"TileLang", cmp.Or(getenv("TILELANG_CACHE_DIR"), getenv("HOME")+"/.tilelang/cache")}},
	} {
		if regexp.MustCompile(`(?m)^[ \t]*(from |import (.*, *)?)` + known.module + `\b`).Match(bytes.TrimPrefix(text, []byte("\ufeff"))) {
			return known.Language, true
		}
	}
	return Language{}, false
}
