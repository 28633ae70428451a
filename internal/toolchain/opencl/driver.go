package opencl

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/environ"
	"github.com/kdev-tools/kdev/internal/sys/ptrace"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/steps"
)

// registered lists the drivers' libraries as the ICD loader finds them, and notes where it looked.
func registered(cmd toolchain.Command, into *toolchain.Inputs) []string {
	libraries := filepath.SplitList(cmd.Getenv("OCL_ICD_FILENAMES"))
	vendors := cmd.Abs(cmp.Or(cmd.Getenv("OCL_ICD_VENDORS"), "/etc/OpenCL/vendors"))
	files := []string{vendors}
	if filepath.Ext(vendors) != ".icd" {
		into.Listings, files = append(into.Listings, vendors), nil
		entries, _ := os.ReadDir(vendors) // Most machines have no driver.
		for _, entry := range entries {
			if filepath.Ext(entry.Name()) == ".icd" {
				files = append(files, filepath.Join(vendors, entry.Name()))
			}
		}
	}
	for _, file := range files {
		into.Tools = append(into.Tools, file)
		if text, err := os.ReadFile(file); err == nil {
			libraries = append(libraries, strings.TrimSpace(string(text)))
		}
	}
	return libraries
}

// findDriver adds the local driver to the inputs. It returns nil where there is none.
// One that crashes before it names a device is a driver all the same, whose check is missing.
func (s *session) findDriver(ctx context.Context, into *toolchain.Inputs) (*answer, error) {
	libraries := registered(s.job.Command, into)
	if len(libraries) == 0 {
		return nil, nil
	}
	var found answer
	key := digest.OfFields(slices.Concat([]string{"opencl driver"}, libraries, s.job.Env)...)
	if text, ok := s.build.Memo.Recall(key); !ok || json.Unmarshal(text, &found) != nil {
		var err error
		if found, err = s.ask(ctx, request{Libraries: libraries}); err != nil || found.Verdict == unable {
			return nil, err
		} else if found.Verdict == crashed {
			found.Device = "unknown device"
			return &found, nil
		}
		text, _ = json.Marshal(found) // Plain data cannot fail.
		loaded := ptrace.Report{Paths: map[string]ptrace.Use{}}
		for _, library := range found.Loaded {
			loaded.Paths[library] = ptrace.Read
		}
		s.build.Memo.Remember(key, text, loaded)
	}
	into.Tools = append(into.Tools, found.Loaded...)
	return &found, nil
}

// ask has a child process put a request to the driver. A crash is an answer too.
func (s *session) ask(ctx context.Context, req request) (answer, error) {
	self, err := os.Executable()
	if err != nil {
		return answer{}, err
	}
	folder, err := os.MkdirTemp(s.build.Scratch, "driver")
	if err != nil {
		return answer{}, err
	}
	asked, answered := filepath.Join(folder, "request"), filepath.Join(folder, "answer")
	text, _ := json.Marshal(req) // Plain data cannot fail.
	if err := os.WriteFile(asked, text, 0o600); err != nil {
		return answer{}, err
	}
	// Drivers key their caches on the program's text, and some miss an edit to what it includes.
	env := environ.With(s.job.Command.Env, "TMPDIR="+folder, "XDG_CACHE_HOME="+folder,
		"POCL_CACHE_DIR="+folder, "POCL_KERNEL_CACHE=0", "CUDA_CACHE_DISABLE=1", "AMD_COMGR_CACHE=0",
		"NEO_CACHE_PERSISTENT=0", "MESA_SHADER_CACHE_DISABLE=true")
	// The program names all its files in full, and some drivers search the current folder.
	runner := steps.Runner{BuildEnv: s.build, Dir: folder, Env: env}
	runner.Observed = nil // The child is kdev itself, which no record should hold. It lists the libraries that it loaded.
	out, err := runner.Capture(ctx, []string{self, DriverCommand, asked, answered})
	if err != nil {
		return answer{}, err
	}
	var a answer
	if text, err := os.ReadFile(answered); err != nil || json.Unmarshal(text, &a) != nil {
		return answer{Verdict: crashed, Log: fmt.Appendf(nil, "its process ended with status %d", out.Exit.Code)}, nil
	}
	return a, nil
}
