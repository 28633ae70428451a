package why

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/explain/audit"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/live"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain/jit"
	"github.com/kdev-tools/kdev/internal/toolchain/triton"
	"github.com/kdev-tools/kdev/internal/workspace"
)

func (p *pythonQuestion) shadowedBy(other, who string) model.Explanation {
	return model.Explanation{
		Verdict: model.WhyShadowed, Summary: fmt.Sprintf("%s is never read: %s imports %s", p.shown, who, p.w.Show(other)),
		Evidence: []model.Evidence{{File: p.w.Show(other), Text: "is found first for " + triton.ModulePath(p.path)}},
		Fix:      "install the project with `pip install -e`, put its folder first on PYTHONPATH, or edit " + p.w.Show(other),
	}
}

// shadowedInRun goes by the latest program that imported the file, or another under its name.
func (p *pythonQuestion) shadowedInRun() (model.Explanation, bool) {
	for _, run := range p.runs {
		if _, imported := run.Texts[p.path]; imported {
			break
		}
		if other := triton.CopyOf(p.path, run.Origins[triton.TopModule(p.path)]); other != "" {
			return p.shadowedBy(other, "`"+run.Command()+"`"), true
		}
	}
	return model.Explanation{}, false
}

func (p *pythonQuestion) shadowedInKernel(k *project.Kernel, v version) (model.Explanation, bool) {
	if other := triton.CopyOf(p.path, v.InstalledCopy); other != "" {
		return p.shadowedBy(other, k.Job.Program), true
	}
	if !slices.Contains(lists.Map(v.Read, filesys.Real), p.path) {
		for _, path := range slices.Concat(v.Read, v.Tools) {
			if p.sameName(path) && triton.ModulePath(path) == triton.ModulePath(p.path) {
				return p.shadowedBy(path, k.Name), true
			}
		}
	}
	return model.Explanation{}, false
}

func (p *pythonQuestion) neverLaunched(run *triton.Run, subject string, evidence ...model.Evidence) model.Explanation {
	var instead []string
	for _, r := range run.Kernels {
		instead = lists.AppendNew(instead, r.Function)
	}
	if len(instead) > 0 {
		evidence = append(evidence, model.Evidence{Text: fmt.Sprintf("process %d used %s", run.PID, list(instead))})
	}
	return model.Explanation{
		Verdict: model.WhyNeverLaunched, Summary: subject + ", which `" + run.Command() + "` never launched", Evidence: evidence,
		Fix: "edit a function that the program launches, or run it under `kdev run` with an input that launches this one",
	}
}

// differs reports whether a binary can be read, and has other code than v.
func (v version) differs(path string) bool {
	code, err := gpubin.ReadFile(path)
	return err == nil && !gpubin.Equal(code, v.code)
}

// matches reports whether a binary can be read, and has the code of v.
func (v version) matches(path string) bool {
	code, _ := gpubin.ReadFile(path) // Nil equals nothing.
	return gpubin.Equal(code, v.code)
}

// followPython takes a kernel on to Triton's cache and to the programs that use it. An old binary matters whatever the last edit did.
func (p *pythonQuestion) followPython(ctx context.Context, k *project.Kernel, before, after version, f *model.Explanation) {
	spec, changed, subject := triton.Of(k.Job), f.Verdict == model.WhyEffective, k.Name+" compiles"
	if changed {
		subject = f.Summary
	}
	var uses []*triton.Recorded // the newest first
	for _, run := range p.runs {
		uses = append(uses, lists.Keep(run.Kernels, func(r *triton.Recorded) bool { return r.Is(spec) })...)
	}
	if i := slices.IndexFunc(uses, func(r *triton.Recorded) bool { return !r.Cached && !r.Overridden }); i == 0 && p.isAsImported(uses[0].Run, after) && after.differs(uses[0].Binary()) {
		*f = unknown(model.AtCompiled, "`"+uses[0].Run.Command()+"` compiled other code for "+k.Name+" than kdev does from the same files",
			"give what the kernel reads in assignments at the top of its modules; kdev does not run the rest of the program, and hides the GPU", f.Evidence...)
		return
	}
	if entries, cause := p.staleEntries(k, uses, before, after); len(entries) > 0 {
		f.Verdict, f.Summary, f.Fix = model.WhyStaleConsumer, subject+", but Triton's cache still serves an old binary: "+cause, "rm -r "+workspace.Quote(entries...)
		for _, entry := range lists.First(entries, maxFacts) {
			f.Evidence = append(f.Evidence, model.Evidence{File: p.w.Show(entry), Text: "holds other machine code than the sources give"})
		}
		return
	}
	judge := live.NewJudge(p.w, live.Compile)
	if holder := p.staleProcess(k, uses, after, changed, judge.Recent(ctx, 0)); holder != "" {
		f.Verdict, f.Summary, f.Delivered = model.WhyStaleProcess, subject+", but "+holder, true
		f.Fix = "restart it, or reload the module; under `kdev run --live`, edits are swapped in as you save"
		return
	}
	if !changed {
		return
	}
	f.Delivered = true
	f.Loaded = len(uses) > 0 && uses[0].Launched && after.matches(uses[0].Binary())
	noteTimings(ctx, judge, k, f)
	launches := func(function func(string) bool) bool {
		return slices.ContainsFunc(p.runs, func(run *triton.Run) bool {
			return slices.ContainsFunc(run.Kernels, func(r *triton.Recorded) bool { return r.Launched && function(r.Function) })
		})
	}
	if before.code != nil && launches(func(string) bool { return true }) && !launches(func(name string) bool { return name == spec.Function }) {
		*f = p.neverLaunched(p.runs[0], subject, f.Evidence...)
	}
}

// isAsImported reports whether a kernel's files are as a process had them.
func (p *pythonQuestion) isAsImported(run *triton.Run, v version) bool {
	return !slices.ContainsFunc(lists.Map(v.Read, filesys.Real), func(path string) bool {
		then, known := run.Text(path)
		now, _ := os.ReadFile(path) // One that is gone differs.
		return !known || string(then) != string(now)
	})
}

// staleEntries returns the folders of Triton's cache that a new process would take, and that hold other code than today's.
func (p *pythonQuestion) staleEntries(k *project.Kernel, uses []*triton.Recorded, before, after version) (folders []string, cause string) {
	cause = "its key leaves out module attributes, dtypes and the defaults of called functions, and outlives an override"
	for _, r := range uses {
		if r.Key == after.Key && after.differs(r.Entry) {
			folders = lists.AppendNew(folders, filepath.Dir(r.Entry))
			if r.Overridden {
				cause = "TRITON_KERNEL_OVERRIDE put it there, and it stays when the override is gone"
			}
		}
	}
	unseen := before.code != nil && before.Key == after.Key && !gpubin.Equal(before.code, after.code)
	for _, cache := range jit.TritonCaches(slices.Concat(p.w.Env, k.Job.Command.Env)) {
		for _, entry := range triton.Entries(cache, after.code.Functions[0].Symbol) {
			own := filepath.Base(filepath.Dir(entry)) == after.Entry
			// A recorded kernel's entry is known, so other ones with its old code are orphans.
			if own && after.differs(entry) || unseen && len(uses) == 0 && after.differs(entry) && !before.differs(entry) {
				folders = lists.AppendNew(folders, filepath.Dir(entry))
			}
		}
	}
	return folders, cause
}

// staleProcess words a running program that has an old version of a kernel, or returns "".
func (p *pythonQuestion) staleProcess(k *project.Kernel, uses []*triton.Recorded, after version, changed bool, observed []model.Process) string {
	swapped := func(pid int) bool {
		return slices.ContainsFunc(observed, func(process model.Process) bool {
			return process.PID == pid && slices.ContainsFunc(process.Functions, func(f model.Launched) bool {
				return f.Kernel == k.Name && (f.Verdict == model.CodeSwapped || f.Pending)
			})
		})
	}
	for _, run := range p.runs {
		if !run.Running() || swapped(run.PID) {
			continue
		}
		own := lists.Keep(uses, func(r *triton.Recorded) bool { return r.Run == run })
		text, known := run.Text(p.path)
		if len(own) > 0 && after.differs(own[len(own)-1].Binary()) || len(own) == 0 && changed && known && string(text) != string(p.now) {
			return fmt.Sprintf("process %d (%s) imported it earlier, and still has the old code", run.PID, run.Command())
		}
	}
	if changed {
		for _, pid := range audit.StartedBefore(filesys.Placed(p.path), p.w.Root, triton.IsProgramProcess) {
			if !slices.ContainsFunc(p.runs, func(run *triton.Run) bool { return run.PID == pid }) {
				return fmt.Sprintf("process %d looks old by its date: it has Triton loaded, works in this project, and started before the save", pid)
			}
		}
	}
	return ""
}

func (p *pythonQuestion) otherLanguage() (jit.Language, bool) {
	return jit.LanguageOf(p.path, p.now, p.w.Env)
}

// withoutBackEnd says what is true of a file whose kernels kdev cannot compile. That never shows that an edit took effect.
func (p *pythonQuestion) withoutBackEnd() model.Explanation {
	language, found := p.otherLanguage()
	if !found {
		return p.unreached()
	}
	f := unknown(model.AtCompiled, fmt.Sprintf("%s uses %s, whose kernels kdev cannot compile", p.shown, language.Name),
		"run the program under `kdev run` before and after the edit; if it launches the same code, rm -r "+workspace.Quote(language.Cache))
	if i := slices.IndexFunc(p.runs, func(run *triton.Run) bool { _, imported := run.Texts[p.path]; return imported }); i >= 0 {
		f.Evidence = append(f.Evidence, model.Evidence{File: p.shown, Text: "is the file that `" + p.runs[i].Command() + "` imported on " + clock(p.runs[i].Started())})
	} else {
		f.Evidence = append(f.Evidence, model.Evidence{File: p.shown, Text: "was imported by no program under `kdev run`"})
	}
	f.Evidence = append(f.Evidence, model.Evidence{File: p.w.Show(language.Cache), Text: "is the cache of " + language.Name})
	defined := regexp.MustCompile(`(?m)^\s*def\s+(\w+)`).FindAllSubmatch(p.now, -1)
	runs := live.LaunchedCode(p.w.StateDir, func(symbol string) bool {
		return slices.ContainsFunc(defined, func(match [][]byte) bool { return strings.Contains(symbol, string(match[1])) })
	})
	if len(runs) >= 2 {
		outcome := map[bool]string{true: "the same code", false: "different code"}[runs[0].Sum == runs[1].Sum]
		f.Summary += "; its last two runs launched " + outcome
		f.Evidence = append(f.Evidence, model.Evidence{Text: fmt.Sprintf("the runs of %s and %s launched %s under the names of its functions", clock(runs[1].Started), clock(runs[0].Started), outcome)})
	}
	return f
}
