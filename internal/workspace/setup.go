package workspace

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/gpu"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
)

// Overview describes the project as it was loaded.
type Overview struct{ ws *Workspace }

// Setup describes the compilers and how the kernels were found. It leaves out the GPUs, which take time to find.
func (o Overview) Setup() *model.Setup {
	p := o.ws.Project
	setup := &model.Setup{
		Targets: p.Targets, IncludeRoots: p.IncludeRoots, Imports: p.Imports, LeftOut: p.LeftOut, Fragments: p.Fragments, InStrings: p.InStrings, Untrusted: p.Untrusted(), Advice: p.Advice,
		CacheDir: o.ws.Store.Dir(), Jobs: o.ws.Slots(), MaxBackground: o.ws.Config.MaxBackground, Editor: o.ws.Config.Editor,
	}
	setup.CacheLimit, _ = o.ws.CacheLimit() // Commands refuse a bad one before they get here.
	setup.Variables = variables(o.ws.Project, o.ws.Env)
	for _, k := range p.Kernels {
		if k.Blocked != "" {
			continue
		}
		name := filepath.Base(k.Job.Command.Args[0])
		i := slices.IndexFunc(setup.Compilers, func(c model.Compiler) bool { return c.Name == name && c.Path == k.Job.Program })
		if i < 0 {
			i = len(setup.Compilers)
			setup.Compilers = append(setup.Compilers, model.Compiler{Name: name, Path: k.Job.Program, Install: k.Job.Family.Info().Install})
		}
		setup.Compilers[i].Kernels++
	}
	return setup
}

// variables returns those that kdev read to understand some kernel's command, with their values here.
// A recorded command brings its own.
func variables(p *project.Project, env []string) map[string]string {
	further, getenv := map[string]string{}, toolchain.Command{Env: env}.Getenv
	for _, k := range p.Kernels {
		names := k.Job.Variables
		if k.Job.Native {
			names = append(slices.Clip(names), gpu.VisibilityVariables()...)
		}
		for _, name := range names {
			if k.Origin != model.Recorded {
				further[name] = getenv(name)
			}
		}
	}
	return further
}

// Agrees reports whether variables have the same values here.
func (o Options) Agrees(variables map[string]string) bool {
	for name, value := range variables {
		if (toolchain.Command{Env: o.Env}).Getenv(name) != value {
			return false
		}
	}
	return true
}

// Notices returns what the user should know of the project as it was loaded.
func (o Overview) Notices(setup *model.Setup) []model.Notice {
	var all []model.Notice
	for _, c := range setup.Compilers {
		if c.Path == "" {
			all = append(all, model.Notice{Compiler: c.Name, Text: fmt.Sprintf("%s is missing, so %s cannot be built: %s", c.Name, model.Plural(c.Kernels, "kernel"), c.Install)})
		}
	}
	for _, text := range o.ws.Project.Doubts {
		all = append(all, model.Notice{Problem: true, Doubt: true, Text: text})
	}
	for _, text := range o.ws.Project.Notices {
		all = append(all, model.Notice{Text: text, Problem: slices.Contains(o.ws.Project.Mistakes, text)})
	}
	for _, text := range o.ws.focusNotices {
		all = append(all, model.Notice{Text: text})
	}
	if len(o.ws.Project.Kernels) == 0 {
		all = append(all, model.Notice{Text: "found no kernel in " + o.ws.Root + "; start kdev in a folder with kernel sources, or name them under [[kernel]] in kdev.toml"})
	}
	return all
}

// Explain words an error with its paths from the root.
func (o Options) Explain(err error) string { return strings.ReplaceAll(err.Error(), o.Root+"/", "") }

// CompilerVersion asks a compiler for its version. It is "" if the compiler does not say, or is not one that kdev knows.
func CompilerVersion(ctx context.Context, program string, env []string) string {
	family, known := families.Of(program)
	if !known {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	group := proc.NewGroup(proc.Background)
	defer group.Close()
	var out bytes.Buffer
	env = family.Default("/", env, toolchain.Spec{}).Env // What kdev sets for a compile can decide which compiler answers.
	_, _ = group.Run(ctx, proc.Spec{Path: program, Args: []string{program, "--version"}, Dir: "/", Env: env, Stdout: &out})
	return regexp.MustCompile(`\d+\.\d+(\.\d+)*`).FindString(out.String())
}

// Compilers lists those that the kernels need, and then those of the languages with host code, if none does.
func (o Overview) Compilers() []model.Compiler {
	all := o.Setup().Compilers
	for _, language := range lang.All() {
		family, err := families.Choose(language, "", o.ws.Env)
		if err != nil || !language.Traits().HasHostCode {
			continue
		}
		// Not in the root, where a relative folder of PATH would lead to a program of the checkout.
		cmd := family.Default("/", o.ws.Env, toolchain.Spec{Language: language})
		if name := filepath.Base(cmd.Args[0]); !slices.ContainsFunc(all, func(c model.Compiler) bool { return c.Name == name }) {
			all = append(all, model.Compiler{Name: name, Path: toolchain.NewJob(family, cmd).Program, Install: family.Info().Install})
		}
	}
	return all
}
