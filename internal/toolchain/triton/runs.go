package triton

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

const (
	runVersion = 1
	// maxRunAge is that of recorded commands.
	maxRunAge = 14 * 24 * time.Hour
	// keptRuns is how many records stay although later ones have replaced all their kernels.
	keptRuns = 16
)

// Run is what recorder.py saw of one process.
type Run struct {
	Version int      `json:"version"`
	ID      string   `json:"run"` // the same for all processes of one `kdev run`
	PID     int      `json:"pid"`
	Seconds float64  `json:"started"`
	Python  string   `json:"python"`
	Argv    []string `json:"argv"`
	Dir     string   `json:"dir"`
	Env     []string `json:"env"`
	Paths   []string `json:"paths"`
	// Languages are the packages of kernel languages that it imported.
	Languages []string `json:"languages"`
	// Texts has the project's files that it imported. See Text.
	Texts map[string]string `json:"texts"`
	// Origins has the file of each top-level module.
	Origins map[string]string `json:"origins"`
	Problem string            `json:"problem"`
	Kernels []*Recorded       `json:"kernels"`

	file string
}

// Recorded is a kernel that a process compiled, or took from Triton's cache.
type Recorded struct {
	Specialisation
	Key   string `json:"key"`   // see Inspection
	Entry string `json:"entry"` // its binary in Triton's cache
	// Cached says that an earlier process compiled it, and Overridden that this one had TRITON_KERNEL_OVERRIDE set.
	Cached     bool `json:"cached"`
	Overridden bool `json:"overridden"`
	// Launch covers what its launcher takes from the build, but for the shared memory.
	Launch      string   `json:"launch"`
	Tuned       []string `json:"tuned"`  // the arguments that the autotuner gave
	Caller      string   `json:"caller"` // FILE:LINE
	Unsupported string   `json:"unsupported"`
	Chosen      bool     `json:"chosen"` // by the autotuner
	Launched    bool     `json:"launched"`

	Symbol string `json:"symbol"`
	Copy   string `json:"binary"`

	Run *Run `json:"-"`
}

// Is reports whether two specialisations are one kernel.
func (s Specialisation) Is(other Specialisation) bool {
	return s.Source == other.Source && s.Function == other.Function && s.Arch == other.Arch && slices.Equal(s.Args, other.Args)
}

// RunsFolder is where the processes of a project leave their records.
func RunsFolder(stateDir string) string { return filepath.Join(stateDir, "python") }

// IsRun tells a finished record in RunsFolder from other files.
func IsRun(path string) bool { return strings.HasSuffix(path, ".json") }

// Started is when the interpreter started.
func (r *Run) Started() time.Time { return time.UnixMicro(int64(r.Seconds * 1e6)) }

// Command is what the process ran, for people.
func (r *Run) Command() string {
	return strings.Join(append([]string{filepath.Base(r.Python)}, r.Argv[min(1, len(r.Argv)):]...), " ")
}

// Running reports whether the process is still there. Without /proc, its id alone tells.
func (r *Run) Running() bool {
	if !filesys.IsFolder("/proc/self") {
		return syscall.Kill(r.PID, 0) == nil
	}
	env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", r.PID)) // One that is gone has none.
	return strings.Contains(string(env), runVariable+"="+r.ID)
}

// Text returns a file as the process imported it. That is not known for one that was saved after the process started.
func (r *Run) Text(path string) ([]byte, bool) {
	text, err := os.ReadFile(r.copy(r.Texts[path]))
	return text, err == nil
}

func (r *Run) copy(name string) string { return filepath.Join(filepath.Dir(r.file), "copies", name) }

// Copies gives the files that hold the Text of each path. Where that is not known, the file stands for itself.
func (r *Run) Copies() map[string]string {
	copies := map[string]string{}
	for path, name := range r.Texts {
		copies[path] = path
		if name != "" {
			copies[path] = r.copy(name)
		}
	}
	return copies
}

// Binary is a file with the code that the process got.
func (r *Recorded) Binary() string { return r.Run.copy(r.Copy) }

// Place is where the program asked for the kernel.
func (r *Recorded) Place() (file string, line int) {
	cut := max(strings.LastIndexByte(r.Caller, ':'), 0)
	line, _ = strconv.Atoi(strings.TrimPrefix(r.Caller[cut:], ":"))
	return cmp.Or(r.Caller[:cut], r.Source), line
}

// HiddenParameters is how many pointers to scratch memory follow a kernel's own parameters.
const HiddenParameters = 2

// Parameters yields the name and the C type of each argument that reaches the GPU.
func (s Specialisation) Parameters() iter.Seq2[string, []string] {
	names := map[string]string{
		"fp64": "double", "fp32": "float", "fp16": "half", "bf16": "bfloat", "i64": "long", "u64": "long", "i32": "int", "u32": "unsigned", "i16": "short", "u16": "short",
	}
	typed := regexp.MustCompile(`^(\w+)=(\*?)k?((?:[iu]|b?fp?)\d\w*)`)
	return func(yield func(string, []string) bool) {
		for _, arg := range s.Args {
			if m := typed.FindStringSubmatch(arg); m != nil && !yield(m[1], append([]string{cmp.Or(names[m[3]], "char")}, strings.Fields(m[2])...)) {
				return
			}
		}
	}
}

// Runs returns a project's records, the newest first, and removes those that no longer count.
func Runs(stateDir string) (runs []*Run, notices []string) {
	folder := RunsFolder(stateDir)
	entries, _ := os.ReadDir(folder) // There are none.
	for _, entry := range slices.Backward(entries) {
		r := &Run{file: filepath.Join(folder, entry.Name())}
		text, _ := os.ReadFile(r.file) // One that cannot be read is passed over.
		err := json.Unmarshal(text, r)
		if r.Version > runVersion {
			notices = append(notices, "skipped "+r.file+", which a newer kdev wrote; upgrade this one")
		} else if err == nil && IsRun(r.file) {
			for _, k := range r.Kernels {
				k.Run, k.Paths = r, r.Paths
			}
			runs = append(runs, r)
		}
	}
	current, count := Current(runs), len(runs)
	runs = lists.Without(runs, func(r *Run) bool {
		replaced := slices.Index(runs, r) >= keptRuns && !slices.ContainsFunc(current, func(k *Recorded) bool { return k.Run.ID == r.ID })
		return (replaced || time.Since(r.Started()) > maxRunAge) && !r.Running() && os.Remove(r.file) == nil
	})

	if len(runs) < count && len(notices) == 0 {
		sweepCopies(folder, runs)
	}
	if len(runs) > 0 && runs[0].Problem != "" {
		notices = append(notices, runs[0].Command()+": "+runs[0].Problem)
	}
	return runs, notices
}

// sweepCopies spares recent copies, whose record may be about to be written.
func sweepCopies(folder string, runs []*Run) {
	used := map[string]bool{}
	for _, r := range runs {
		for _, name := range r.Texts {
			used[name] = true
		}
		for _, k := range r.Kernels {
			used[k.Copy] = true
		}
	}
	entries, _ := os.ReadDir(filepath.Join(folder, "copies")) // There are none.
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && !used[entry.Name()] && time.Since(info.ModTime()) > time.Hour {
			_ = os.Remove(filepath.Join(folder, "copies", entry.Name()))
		}
	}
}

// Current returns the kernels of runs, which are the newest first. For each function, a later run of a command replaces
// an earlier one that has ended, so that arguments which the program no longer passes are forgotten.
func Current(runs []*Run) (kernels []*Recorded) {
	type use struct{ command, source, function string }
	latest := map[use]string{}
	for _, r := range runs {
		for _, k := range r.Kernels {
			u := use{r.Command(), k.Source, k.Function}
			if latest[u] == "" {
				latest[u] = r.ID
			}
			if latest[u] != r.ID && !r.Running() {
				continue
			}
			if i := slices.IndexFunc(kernels, func(other *Recorded) bool { return other.Is(k.Specialisation) }); i < 0 {
				kernels = append(kernels, k)
			} else if k.Chosen && !kernels[i].Chosen && kernels[i].Run.ID == r.ID {
				kernels[i] = k
			}
		}
	}
	return kernels
}
