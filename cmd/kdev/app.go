package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/explain/baseline"
	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// app is what the commands share: their streams, their common flags, and the way to the project.
type app struct {
	env            []string
	stdout, stderr io.Writer
	colours        bool

	json bool
	arch []string
	jobs int
	told *told // nil unless the command says each warning once

	forEditor bool // see forEditorFlag

	// The rest is set by locate.
	dir     string
	options workspace.Options
	server  *workspace.Server // nil if none runs
}

func (a *app) jsonFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.json, "json", false, "print one JSON value")
	return cmd
}

func (a *app) archFlag(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&a.arch, "arch", nil, "compile for these `targets` (default: KDEV_ARCH, kdev.toml, or the local GPUs)")
}

func (a *app) jobsFlag(cmd *cobra.Command) {
	cmd.Flags().IntVarP(&a.jobs, "jobs", "j", 0, "run at most `N` compiles at once (default: one for each CPU)")
}

// projectFlags gives a command the flags that all commands on a project's kernels have.
func (a *app) projectFlags(cmd *cobra.Command) *cobra.Command {
	a.archFlag(cmd)
	return a.jsonFlag(cmd)
}

func (a *app) getenv(name string) string { return toolchain.Command{Env: a.env}.Getenv(name) }

// locate finds the cache, the project of the current folder, and its server.
func (a *app) locate() error {
	if a.options.Store != nil {
		return nil
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	if a.jobs < 0 {
		return usageError{fmt.Errorf("-j takes a positive number, not %d", a.jobs)}
	}
	if len(a.arch) == 0 {
		a.arch = strings.FieldsFunc(a.getenv("KDEV_ARCH"), func(r rune) bool { return r == ',' || r == ';' || r == ' ' })
	}
	for _, arch := range a.arch {
		if err := config.CheckArch(arch); err != nil {
			return usageError{err}
		}
	}
	if _, err := cache.Limit(a.getenv); err != nil {
		return usageError{err}
	}
	store, err := workspace.OpenStore(a.env)
	if err != nil {
		return err
	}
	a.dir = filesys.Real(dir)
	a.options = workspace.Options{Root: workspace.FindRoot(store, a.dir), Store: store, Env: a.env, Arch: a.arch, Jobs: a.jobs, TryCommitted: baseline.TryCommitted}
	if server, running := workspace.FindServer(store, a.options.Root); running {
		a.server = &server
		if len(a.arch) == 0 {
			a.options.Arch = server.Arch
		}
	}
	return nil
}

// open loads the project. A kernel source among args is a kernel even if discovery passes it over.
func (a *app) open(args ...string) (*workspace.Workspace, error) {
	if err := a.locate(); err != nil {
		return nil, err
	}
	options := a.options
	for _, arg := range args {
		path := toolchain.Command{Dir: a.dir}.Abs(arg)
		if _, isKernel := lang.Of(path); isKernel && filesys.IsFile(path) {
			options.Extra = append(options.Extra, filesys.Real(path))
		}
	}
	return workspace.Open(options)
}

// named returns the kernels that an argument names. It is an error if there is none.
func (a *app) named(ws *workspace.Workspace, arg string) ([]*project.Kernel, error) {
	kernels := ws.Finder().Named(a.dir, arg)
	if len(kernels) == 0 {
		return nil, ws.Finder().NoMatch(a.dir, arg)
	}
	return kernels, nil
}

// stateDir is where the cache keeps what is stored of the project.
func (a *app) stateDir() string { return workspace.StateDir(a.options.Store, a.options.Root) }

func (a *app) printf(format string, args ...any) { _, _ = fmt.Fprintf(a.stdout, format, args...) }

func (a *app) warnf(format string, args ...any) { _, _ = fmt.Fprintf(a.stderr, format, args...) }

// printJSON prints the command's one value.
func printJSON[T any](a *app, value T) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// printVariants prints the value for one kernel as itself, and those for several as a list.
func printVariants[T any](a *app, values []T) error {
	if len(values) == 1 {
		return printJSON(a, values[0])
	}
	return printJSON(a, values)
}

// fail reports the error that ends a command.
func (a *app) fail(err error) {
	message := err.Error()
	if a.options.Root != "" {
		message = a.options.Explain(err)
	}
	a.warnf("kdev: %s\n", printable(message))
	if a.json {
		_ = printJSON(a, struct {
			Error string `json:"error"`
		}{message})
	}
}
