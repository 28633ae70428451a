package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kdev-tools/kdev/internal/explain/audit"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/workspace"
)

func auditCommand(a *app) *cobra.Command {
	var request audit.Request
	cmd := &cobra.Command{
		Use:   "audit [PATH...]",
		Short: "Find stale binaries that others built, or that a process has loaded",
		Long: "Compare binaries with the builds of this project's kernels, old and current. It only reads them.\n" +
			"With no PATH and no --pid, audit your build's outputs, the loads files and the JIT caches that kdev knows.\nExits 1 if a file is stale, or is the project's, looks old and cannot be shown to be current.",
		Example: "  kdev audit\n  kdev audit build/libops.so\n  kdev audit --pid 4242",
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("pid") && request.PID <= 0 {
				return usageError{fmt.Errorf("--pid takes a process id, not %d", request.PID)}
			}
			ws, err := a.open()
			if err != nil {
				return err
			}
			for _, arg := range args {
				path := ws.Finder().Locate(a.dir, arg)
				if _, err := os.Stat(path); err != nil {
					return usageError{fmt.Errorf("cannot audit %s: %w", arg, errors.Unwrap(err))}
				}
				request.Paths = append(request.Paths, path)
			}
			report, err := a.audit(cmd.Context(), ws, request)
			if _, noProcess := errors.AsType[*audit.ProcessError](err); noProcess {
				return usageError{err}
			} else if err != nil {
				return err
			}
			if a.json {
				err = printJSON(a, report)
			} else {
				a.printAudit(report, request)
			}
			if err == nil && slices.ContainsFunc(report.Findings, model.Finding.Old) {
				return notGood
			}
			return err
		},
	}
	cmd.Flags().IntVar(&request.PID, "pid", 0, "audit what process `N` has mapped or open")
	return a.projectFlags(cmd)
}

func (a *app) audit(ctx context.Context, ws *workspace.Workspace, request audit.Request) (*audit.Report, error) {
	request.Progress = func(kernel string) { a.setStatusLine("building " + kernel) }
	defer a.setStatusLine("")
	return audit.Run(ctx, ws, request)
}

func (a *app) printAudit(report *audit.Report, request audit.Request) {
	for _, note := range report.Notes {
		a.note(note)
	}
	var verdicts []model.AuditVerdict
	entries := map[model.AuditVerdict]int{}
	// Findings come sorted by verdict and path. Those that differ only in their kernel share an entry.
	for rest := report.Findings; len(rest) > 0; {
		f := rest[0]
		var kernels []string
		for ; len(rest) > 0 && rest[0].Path == f.Path && rest[0].Verdict == f.Verdict && rest[0].Detail == f.Detail && rest[0].Fix == f.Fix; rest = rest[1:] {
			if rest[0].Kernel != "" {
				kernels = append(kernels, rest[0].Kernel)
			}
		}
		a.printFinding(f, kernels)
		verdicts = lists.AppendNew(verdicts, f.Verdict)
		entries[f.Verdict]++
	}
	counts := lists.Map(verdicts, func(v model.AuditVerdict) string { return fmt.Sprint(entries[v], " ", v) })
	switch {
	case len(counts) > 0:
		a.printLine(bold, strings.Join(counts, ", "))
	case request.PID != 0:
		a.printf("process %d has no file with this project's kernels mapped or open; one that it read and closed leaves no trace\n", request.PID)
	case len(request.Paths) > 0:
		a.printf("no file there holds a kernel of this project\n")
	default:
		a.printf("no program in the project, and no JIT cache that kdev knows, holds one of its kernels; name a file, or set loads in kdev.toml\n")
	}
}

func (a *app) printFinding(f model.Finding, kernels []string) {
	colours := map[model.AuditVerdict]colour{
		model.AuditStale: red, model.AuditUnknown: yellow, model.AuditUncovered: yellow, model.AuditWillRebuild: cyan, model.AuditCurrent: green, model.AuditOrphan: dim,
	}
	a.printf("%s %s\n", a.paint(colours[f.Verdict], string(f.Verdict)), printable(f.Path))
	if len(kernels) > 0 {
		a.printf("  kernel: %s\n", printable(model.Some(kernels, 3)))
	}
	a.printf("  by %s: %s\n", f.Evidence, printable(f.Detail))
	if f.Fix != "" {
		a.printf("  fix: %s\n", printable(f.Fix))
	}
}
