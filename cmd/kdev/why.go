package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kdev-tools/kdev/internal/explain/why"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/view"
	"github.com/kdev-tools/kdev/internal/workspace"
)

func whyCommand(a *app) *cobra.Command {
	var opts why.Options
	var since string
	cmd := &cobra.Command{
		Use:   "why [FILE[:LINE]|KERNEL]",
		Short: "Say what the last edit did, or why it did nothing",
		Long: "Judge the last edit of a file, against the content that kdev saw before it, or else against git's HEAD.\n" +
			"With no file, judge every file that differs from git's HEAD. --since chooses another baseline.\n" +
			"For FILE:LINE, say whether the line is compiled and which instructions come from it.\n" +
			"For a kernel, or --kernel alone, say what caused its last rebuild. Exits 0 whatever the verdict.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ws, err := a.open()
			if err != nil {
				return err
			}
			if opts.Since, err = parseSince(cmd, ws, since); err != nil {
				return err
			}
			out := &whyPrinter{app: a}
			if !a.json {
				opts.Early, opts.SameCode, opts.EachFile = out.early, out.sameCode, out.final
				out.titled = len(args) == 0 && (len(opts.Kernels) != 1 || opts.Since != nil)
			}
			report, err := a.why(cmd.Context(), ws, args, opts)
			if err != nil {
				return err
			}
			a.alertServer(cmd.Context())
			if a.json {
				return printJSON(a, report)
			}
			if len(report.Files) == 0 {
				out.titled = false
				out.final(report)
			} else if len(report.NoBaseline) > 0 {
				a.note("kdev has no earlier version of " + model.Some(report.NoBaseline, 3))
			}
			return nil
		},
	}
	cmd.Flags().StringArrayVar(&opts.Kernels, "kernel", nil, "judge only this `KERNEL`; may be repeated")
	cmd.Flags().BoolVar(&opts.All, "all", false, "judge every kernel and edited region, however long that takes")
	sinceFlag(cmd, &since)
	a.jobsFlag(cmd)
	return a.projectFlags(cmd)
}

// why finds out which question the arguments ask, and answers it.
func (a *app) why(ctx context.Context, ws *workspace.Workspace, args []string, opts why.Options) (*model.WhyReport, error) {
	var chosen []*project.Kernel
	for _, arg := range opts.Kernels {
		kernels, err := a.named(ws, arg)
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, kernels...)
	}
	if len(args) == 0 && len(opts.Kernels) == 1 && opts.Since == nil {
		return why.Variants(ctx, ws, chosen)
	}
	nameOf := func(k *project.Kernel) string { return k.Name }
	opts.Kernels = lists.Map(chosen, nameOf)
	opts.Progress = func(kernel string) { a.setStatusLine("judging " + kernel) }
	defer a.setStatusLine("")
	if len(args) == 0 {
		return why.Edits(ctx, ws, opts)
	}

	finder, arg := ws.Finder(), args[0]
	path := finder.Locate(a.dir, arg)
	if filesys.IsFile(path) {
		return why.LastEdit(ctx, ws, path, opts)
	}
	if file, line := view.SplitLine(arg); file != strings.TrimSpace(arg) {
		if opts.Since != nil {
			return nil, usageError{errors.New("a line has no baseline; leave out --since, or the line")}
		}
		return why.Line(ctx, ws, finder.Locate(a.dir, file), line, opts)
	}
	if kernels := finder.Named(a.dir, arg); len(kernels) > 0 {
		if opts.Since == nil {
			return why.Variants(ctx, ws, kernels)
		}
		opts.Kernels = append(opts.Kernels, lists.Map(kernels, nameOf)...)
		return why.Edits(ctx, ws, opts)
	}
	if several, _ := finder.Partly(a.dir, arg); len(several) > 0 {
		return nil, finder.NoMatch(a.dir, arg)
	}
	return why.LastEdit(ctx, ws, path, opts) // The file may have been deleted.
}
