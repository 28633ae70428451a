package project

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/project/trust"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/ordinary"
)

// Untrusted returns the requests that the user has not consented to.
func (p *Project) Untrusted() []model.TrustRequest {
	return lists.Without(p.Requests, p.Consent.Allows)
}

// MayGenerate reports whether the user has consented to a generator.
func (p *Project) MayGenerate(g *config.Generator) bool { return p.Consent.Allows(generatorRequest(g)) }

// PublishTarget returns the real path that a kernel publishes to, as the links lead now. Its error
// says why kdev must not write there.
func (p *Project) PublishTarget(k *Kernel) (string, error) {
	target := linkTarget(k.Publish)
	if slices.Contains(strings.Split(strings.ToLower(filesys.Shorten(p.root, target)), "/"), ".git") {
		return "", fmt.Errorf("it is among git's own files; change publish at %s", k.PublishSetting())
	}
	if !filesys.Within(target, p.root) && !p.Consent.Allows(publishRequest(k, target)) {
		return "", fmt.Errorf("%s is outside the project; `kdev trust` allows that", filepath.Dir(target))
	}
	return target, nil
}

// CheckOptionFiles is for a job whose option files come from another revision, which the user never saw
// when they gave consent. It fails if those files are not ordinary. It is safe for concurrent use.
func (p *Project) CheckOptionFiles(job *toolchain.Job) error {
	unusual := ordinary.UnusualArgs(job, nil, p.root, newUserPrograms(p.root, p.env).hasToolkit)
	if len(unusual) > 0 && !trust.Blanket(toolchain.Command{Env: p.env}.Getenv) {
		return fmt.Errorf("that version of its option file has %s, which may run a program; %s=1 allows that", spell(unusual...), trust.Variable)
	}
	return nil
}

// PublishSetting returns the file and line that give a kernel its publish path.
func (k *Kernel) PublishSetting() string { return at(k.entry.PublishLine) }

// AllowedRemote returns the [remote] table without the parts that lack consent.
func AllowedRemote(r config.Remote, consent trust.Consent) config.Remote {
	if !consent.Allows(cacheRequest(r)) {
		r.Cache = ""
	}
	if !consent.Allows(execRequest(r)) {
		r.Exec = nil
	}
	return r
}

func cacheRequest(r config.Remote) model.TrustRequest {
	use := " (download and upload)"
	if r.ReadOnly {
		use = " (download)"
	}
	return model.TrustRequest{Kind: model.RemoteCache, Setting: spell(r.Cache) + use, Where: at(r.CacheLine)}
}

func execRequest(r config.Remote) model.TrustRequest {
	return model.TrustRequest{Kind: model.RemoteExec, Setting: spell(r.Exec...), Where: at(r.ExecLine)}
}

func generatorRequest(g *config.Generator) model.TrustRequest {
	use := "compares"
	if g.Run {
		use = "rewrites"
	}
	setting := fmt.Sprintf("%s (reads %s; %s %s)", spell(g.Cmd...), spell(g.Inputs...), use, spell(g.Outputs...))
	return model.TrustRequest{Kind: model.RunGenerator, Setting: setting, Where: at(g.Line)}
}

// publishRequest names the real folder, so that a link which now leads elsewhere asks again.
func publishRequest(k *Kernel, target string) model.TrustRequest {
	name := filepath.Base(target)
	if name == filepath.Base(k.Publish) {
		name = filepath.Base(k.entry.Publish) // With its placeholders, it also covers sources that are added later.
	}
	return model.TrustRequest{Kind: model.PublishOutside, Setting: spell(filepath.Join(filepath.Dir(target), name)), Where: k.PublishSetting()}
}

func at(line int) string { return config.FileName + ":" + strconv.Itoa(line) }

// spell joins words so that no other words give the same text, and no character can hide or steer a terminal.
func spell(words ...string) string {
	return strings.Join(lists.Map(words, func(word string) string {
		if quoted := strconv.QuoteToASCII(word); word == "" || quoted[1:len(quoted)-1] != word || strings.ContainsAny(word, " ();") {
			return quoted
		}
		return word
	}), " ")
}

// scriptRequest is for a cmd whose program kdev does not know, so that any word of it may matter.
func scriptRequest(entry *config.Kernel) *model.TrustRequest {
	setting := spell(entry.Cmd...)
	for _, axis := range entry.Matrix {
		setting += fmt.Sprintf(" (%s: %s)", axis.Name, spell(axis.Values...))
	}
	return &model.TrustRequest{Kind: model.RunCommand, Setting: setting, Where: at(entry.Line)}
}

// compilerRequest returns nil for an ordinary command. args are the arguments that the project chose,
// and named says that it chose the compiler too. The request leaves out all that is ordinary, so one
// covers a whole build, and a new source or macro does not ask again.
func (l *loader) compilerRequest(job *toolchain.Job, args []string, named bool, where string) *model.TrustRequest {
	cmd := job.Command
	program, variables, unusual := cmd.Args[0], l.unusualVariables(cmd), ordinary.UnusualArgs(job, args, l.Root, l.user.hasToolkit)
	foreign := named && strings.Contains(program, "/") && job.Program != "" && !l.user.has(cmd.Abs(program))
	shadows := l.shadowingPrograms(cmd.Dir)
	if !foreign && len(variables)+len(unusual)+len(shadows) == 0 {
		return nil
	}
	if strings.Contains(program, "/") {
		program = cmd.Abs(program)
	}
	setting := spell(slices.Concat(variables, []string{program}, unusual)...)
	// The folder decides what a relative path means.
	if cmd.Dir != l.Root && (len(variables) > 0 || slices.ContainsFunc(unusual, mayBeRelative)) {
		setting += " (in " + spell(l.relative(cmd.Dir)) + ")"
	}
	if len(shadows) > 0 {
		setting += " (a relative folder of PATH holds " + spell(shadows...) + ")"
	}
	return &model.TrustRequest{Kind: model.RunCommand, Setting: setting, Where: where}
}

// mayBeRelative is false only for a toolkit's option, and for an absolute path by itself or as its value.
func mayBeRelative(arg string) bool {
	if name, value, joined := strings.Cut(arg, "="); ordinary.IsToolkitOption(name) {
		return joined && !filepath.IsAbs(value)
	}
	return !filepath.IsAbs(arg)
}

// applyConsent lists what the project asks for, and turns off what the user has not allowed.
func (l *loader) applyConsent() {
	ask := func(r model.TrustRequest) bool {
		if !slices.ContainsFunc(l.Requests, r.Same) {
			l.Requests = append(l.Requests, r)
		}
		return l.Consent.Allows(r)
	}
	for _, k := range l.Kernels {
		if k.Blocked == "" && k.request != nil && !ask(*k.request) {
			k.Blocked = "not run without `kdev trust`: " + k.request.Setting
		}
		if k.Blocked != "" { // With no program, nothing can run the compiler or a tool that lies beside it.
			job := *k.Job
			job.Program, k.Job = "", &job
		}
		if k.Publish != "" && !filesys.Within(linkTarget(k.Publish), l.Root) {
			ask(publishRequest(k, linkTarget(k.Publish)))
		}
	}
	for i := range l.Config.Generators {
		ask(generatorRequest(&l.Config.Generators[i]))
	}
	if len(l.Config.Remote.Exec) > 0 {
		ask(execRequest(l.Config.Remote))
	}
	if l.Config.Remote.Cache != "" {
		ask(cacheRequest(l.Config.Remote))
	}
	l.Remote = AllowedRemote(l.Config.Remote, l.Consent)
	if len(l.Requests) > 0 && l.Consent.Path != "" {
		l.watch.content(l.Consent.Path)
	}
	l.reportUntrusted()
}

func (l *loader) reportUntrusted() {
	if line := l.Config.TrustLine; line > 0 {
		l.noticeAt(line, "trust has no effect, since a project cannot trust itself; remove the key, and use `kdev trust`")
	}
	untrusted := l.Untrusted()
	if len(untrusted) == 0 {
		return
	}
	first, more := untrusted[0], ""
	if len(untrusted) > 1 {
		more = fmt.Sprintf(", and %d more", len(untrusted)-1)
	}
	l.noticef("off until you run `kdev trust`: the %s %s from %s%s", first.Kind, first.Setting, first.Where, more)
	if l.Consent.Err != nil {
		l.noticef("%v", l.Consent.Err)
	}
}
