package project

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/lang/python"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/project/walk"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/triton"
)

// Tuning says what the autotuner made of a kernel.
type Tuning string

// The outcomes of tuning. A kernel that was not tuned has none.
const (
	Chosen Tuning = "the autotuner's choice"
	Tried  Tuning = "tried by the autotuner"
)

// ByUse orders the variants that an autotuner only tried after the kernels that programs go on to launch.
func ByUse(a, b *Kernel) int {
	order := map[Tuning]int{Tried: 1}
	return order[a.Tuning] - order[b.Tuning]
}

// configureFunction adds the kernels of an entry that names a Python function.
func (l *loader) configureFunction(entry *config.Kernel, source string) error {
	if !lang.IsPythonModule(source) {
		return l.Config.Errorf(entry.SrcLine, "%s is no Python module, so it has no function; narrow src, or remove function", l.relative(source))
	}
	interpreter := cmp.Or(entry.Python, triton.DefaultPython)
	for _, variant := range entry.Matrix.Variants() {
		for _, target := range l.pythonTargets() {
			k := &Kernel{Source: l.relative(source), Arch: target.Arch, Origin: model.Configured, Variant: variant, Function: entry.Function, entry: entry}
			s := triton.Specialisation{Source: asArgument(k.Source), Function: entry.Function, Arch: target.Arch, Args: lists.Map(entry.Args, l.placeholders(k, "", verbatim))}
			var err error
			if k.Job, err = s.Job(interpreter, toolchain.Command{Dir: l.Root, Env: l.Env, Programs: l.programs}); err != nil {
				return l.Config.Errorf(entry.Line, "%v", err)
			}
			setting := spell(k.Source) + " with " + spell(interpreter)
			if shadows := l.shadowingPrograms(l.Root); len(shadows) > 0 {
				setting += " (a relative folder of PATH holds " + spell(shadows...) + ")"
			}
			k.request = &model.TrustRequest{Kind: model.ImportPython, Setting: setting, Where: at(entry.SrcLine)}
			l.targets.use(target, k.Job)
			l.attach(k)
			if err := l.add(k); err != nil {
				return err
			}
		}
	}
	return nil
}

// pythonTargets returns the targets of either vendor that have the strongest source, and NVIDIA's if there is only the default.
func (l *loader) pythonTargets() []model.Target {
	both := slices.Concat(l.chooseTargets(model.NVIDIA), l.chooseTargets(model.AMD))
	for _, from := range []model.TargetSource{model.FromFlag, model.FromConfig, model.FromGPU} {
		if targets := lists.Keep(both, func(t model.Target) bool { return t.From == from }); len(targets) > 0 {
			return targets
		}
	}
	return l.targetsFor(lang.CUDA)
}

// adoptPython adds the kernels that programs under `kdev run` compiled. Running the program was the consent.
func (l *loader) adoptPython() error {
	if l.StateDir == "" {
		return nil
	}
	_ = os.MkdirAll(triton.RunsFolder(l.StateDir), 0o700) // only so that it can be watched
	l.watch.pythonRuns = filesys.Real(triton.RunsFolder(l.StateDir))
	l.watch.folder(l.watch.pythonRuns)
	runs, notices := triton.Runs(l.StateDir)
	l.Notices = append(l.Notices, notices...)
	current := triton.Current(runs)
	slices.SortFunc(current, func(a, b *triton.Recorded) int { return slices.Compare(a.Args, b.Args) }) // Numbered names must not depend on the order of runs.
	for _, r := range current {
		if l.filter.Excluded(r.Source) || !l.watch.presence(r.Source) || !filesys.IsFolder(r.Run.Dir) {
			continue
		}
		env := append([]string{"HOME=" + l.getenv("HOME")}, r.Run.Env...)
		job, err := r.Job(r.Run.Python, toolchain.Command{Dir: r.Run.Dir, Env: env, Programs: l.programs})
		if err != nil {
			continue
		}
		k := &Kernel{Source: l.relative(r.Source), Arch: r.Arch, Origin: model.Recorded, Job: job, Function: r.Function, Blocked: r.Unsupported}
		if r.Chosen {
			k.Tuning = Chosen
		} else if len(r.Tuned) > 0 {
			k.Tuning = Tried
		}
		if err := l.add(k); err != nil {
			return err
		}
	}
	return nil
}

// listPython adds the functions that nobody has recorded or declared, as kernels that cannot be built. It runs nothing.
func (l *loader) listPython() error {
	var uses triton.Uses
	var sources []string
	var programs []pythonProgram
	functions := map[string][]string{}
	for _, path := range l.tree.Files {
		if !lang.IsPythonModule(path) || walk.IsHidden(path) || l.filter.Excluded(path) {
			continue
		}
		text, _ := os.ReadFile(path) // One that cannot be read has no functions.
		if p := (pythonProgram{path: path, text: text, hasMain: triton.HasMain(text)}); p.hasMain || filepath.Dir(path) == l.Root {
			p.imports = sync.OnceValue(func() []cpp.Include { return python.Imports(text) })
			programs = append(programs, p)
		}
		if functions[path] = triton.Functions(text); len(functions[path]) > 0 {
			uses.Add(text)
			sources, l.watch.present[path] = append(sources, path), true
		}
	}
	for _, path := range sources {
		if slices.ContainsFunc(l.Kernels, func(k *Kernel) bool { return k.Job.Source == path }) {
			continue
		}
		l.watch.content(path)
		remedy := "`kdev run -- python " + l.programFor(path, programs) + "` records them"
		for _, name := range lists.Distinct(slices.DeleteFunc(functions[path], uses.IsHelper)) {
			job, err := triton.Specialisation{Source: path, Function: name}.Job(triton.DefaultPython, toolchain.Command{Dir: l.Root, Env: l.Env, Programs: l.programs})
			if err != nil {
				continue // It only looked like a function.
			}
			if err := l.add(&Kernel{Source: l.relative(path), Origin: model.Guessed, Job: job, Function: name, Blocked: "its arguments are not known; " + remedy}); err != nil {
				return err
			}
		}
	}
	return nil
}

// pythonProgram is a file that the user may run.
type pythonProgram struct {
	path    string
	text    []byte
	hasMain bool
	imports func() []cpp.Include
}

// mayImport parses only a program that has the module's name. That of a package's own file is its folder's.
func (p pythonProgram) mayImport(source string) bool {
	name := filesys.Stem(strings.TrimSuffix(source, "/__init__.py"))
	return bytes.Contains(p.text, []byte(name)) &&
		slices.ContainsFunc(p.imports(), func(i cpp.Include) bool { return strings.HasSuffix(source, "/"+i.Name) })
}

// programFor guesses which program launches the kernels of a file.
func (l *loader) programFor(source string, programs []pythonProgram) string {
	best, name := 0, "YOUR_PROGRAM.py"
	for _, p := range programs {
		score := 1
		if p.path != source {
			score = 2
		}
		if p.hasMain {
			score = 5 - score // A file that is a program itself comes before one that imports it.
		}
		if score > best && (p.path == source || p.mayImport(source)) {
			best, name = score, spell(l.relative(p.path))
		}
	}
	return name
}

// shortFunction is Function without the scopes around it.
func (k *Kernel) shortFunction() string { return k.Function[strings.LastIndexByte(k.Function, '.')+1:] }

// hasNewFunctions reports whether a file that had no Python kernels now has some.
func (w *watchSet) hasNewFunctions(path string) bool {
	if !lang.IsPythonModule(path) || walk.IsHidden(path) || !w.walked[filepath.Dir(path)] || w.filter.Excluded(path) {
		return false
	}
	text, _ := os.ReadFile(path) // One that cannot be read has no functions.
	return len(triton.Functions(text)) > 0
}
