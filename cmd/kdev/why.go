package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kdev-tools/kdev/internal/explain/why"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/workspace"
	"github.com/kdev-tools/kdev/rebuild"
)

func init() { commands = append(commands, whyCommand) }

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
			if a.askServer(cmd.Context(), rebuild.Query{}); a.json { // A server may have left stale what was just built.
				return printJSON(a, report)
			}
			if len(report.Files) == 0 {
				out.titled = false
				out.final(report)
			} else if len(report.NoBaseline) > 0 {
				a.warnf("note: kdev has no earlier version of %s\n", printable(model.Some(report.NoBaseline, 3)))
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

func (a *app) why(ctx context.Context, ws *workspace.Workspace, args []string, opts why.Options) (*model.WhyReport, error) {
	if len(args) == 0 && len(opts.Kernels) == 1 && opts.Since == nil {
		kernels := ws.Finder().Named(a.dir, opts.Kernels[0])
		if len(kernels) == 0 {
			return nil, ws.Finder().NoMatch(a.dir, opts.Kernels[0])
		}
		return why.Variants(ctx, ws, kernels)
	}
	given := opts.Kernels
	opts.Kernels = nil
	for _, arg := range given {
		kernels := ws.Finder().Named(a.dir, arg)
		if len(kernels) == 0 {
			return nil, ws.Finder().NoMatch(a.dir, arg)
		}
		for _, k := range kernels {
			opts.Kernels = append(opts.Kernels, k.Name)
		}
	}
	if isTerminal(a.stderr) && a.getenv("TERM") != "dumb" {
		opts.Progress = func(kernel string) { a.warnf("\r\x1b[K\x1b[?7ljudging %s\x1b[?7h", printable(kernel)) }
		defer a.warnf("\r\x1b[K")
	}
	if len(args) == 0 {
		return why.Edits(ctx, ws, opts)
	}
	path := ws.Finder().Locate(a.dir, args[0])
	if !filesys.IsFile(path) {
		// Compilers and editors add a column.
		if parts := regexp.MustCompile(`^(.+?):(\d{1,9})(:\d+)?:?$`).FindStringSubmatch(args[0]); parts != nil {
			if opts.Since != nil {
				return nil, usageError{errors.New("a line has no baseline; leave out --since, or the line")}
			}
			line, _ := strconv.Atoi(parts[2]) // Nine digits fit.
			return why.Line(ctx, ws, ws.Finder().Locate(a.dir, parts[1]), line, opts)
		}
		if kernels := ws.Finder().Named(a.dir, args[0]); len(kernels) > 0 && opts.Since != nil {
			for _, k := range kernels {
				opts.Kernels = append(opts.Kernels, k.Name)
			}
			return why.Edits(ctx, ws, opts)
		} else if len(kernels) > 0 {
			return why.Variants(ctx, ws, kernels)
		} else if kernels, _ := ws.Finder().Partly(a.dir, args[0]); len(kernels) > 0 {
			return nil, ws.Finder().NoMatch(a.dir, args[0])
		}
	}
	return why.LastEdit(ctx, ws, path, opts)
}

func (a *app) verdict(v model.Verdict) string {
	c := yellow
	if v == model.WhyEffective {
		c = green
	} else if slices.Contains([]model.Verdict{model.WhyCompileFailed, model.WhyStaleConsumer, model.WhyStaleProcess}, v) {
		c = red
	}
	return a.paint(c, string(v))
}

// whyPrinter prints reports as they come. Of one that came early, it then prints only what is new.
type whyPrinter struct {
	*app
	titled  bool // each report is on one of several files
	reports int
	// summary and printed are what has been said of the current report.
	summary string
	printed []string
}

func (a *whyPrinter) line(text string) {
	if !slices.Contains(a.printed, text) {
		a.printed = append(a.printed, text)
		a.printf("%s\n", text)
	}
}

func (a *whyPrinter) clearProgress() {
	if isTerminal(a.stderr) && a.getenv("TERM") != "dumb" {
		a.warnf("\r\x1b[K")
	}
}

func (a *whyPrinter) sameCode(slow bool) {
	if slow || isTerminal(a.stderr) {
		a.clearProgress()
		a.warnf("the machine code is the same as before the edit; finding out why\n")
	}
}

func (a *whyPrinter) early(r *model.WhyReport) {
	a.clearProgress()
	if len(a.printed) == 0 && a.reports > 0 {
		a.printf("\n")
	}
	title := ""
	if a.titled && !strings.Contains(r.Summary, r.Subject) {
		title = " (" + r.Subject + ")"
	}
	if more, extends := strings.CutPrefix(r.Summary, a.summary); len(a.printed) == 0 || !extends {
		a.line(a.verdict(r.Verdict) + ": " + printable(r.Summary+title))
	} else if more != "" {
		a.line("  " + a.paint(bold, printable(strings.TrimLeft(more, ",; "))))
	}
	a.summary = r.Summary
	for _, fact := range r.Evidence {
		a.line("  " + printable(fact.String()))
	}
}

func (a *whyPrinter) final(r *model.WhyReport) {
	a.early(r)
	a.printed, a.reports = nil, a.reports+1
	const maxInstructions = 24
	if i := slices.IndexFunc(r.Kernels, func(k model.KernelVerdict) bool { return len(k.Code) > 0 }); i >= 0 {
		code := r.Kernels[i].Code[0]
		a.printf("%s\n", a.paint(bold, printable(strings.TrimSpace(code.Function+" "+code.Arch))))
		for _, instruction := range code.Instructions[:min(len(code.Instructions), maxInstructions)] {
			a.printf("  %s\n", printable(strings.TrimSpace(instruction)))
		}
		if more := len(code.Instructions) - maxInstructions; more > 0 {
			a.printf("  %s\n", a.paint(dim, fmt.Sprintf("(%d more with --json)", more)))
		}
	}
	if len(r.Regions) > 1 && slices.ContainsFunc(r.Regions, func(region model.Region) bool {
		return region.Verdict != r.Verdict || r.Verdict != model.WhySameCode && r.Verdict != model.WhyCommentOnly
	}) {
		a.printf("%s\n", a.paint(bold, "by region:"))
		for _, region := range r.Regions {
			a.printf("  %s:%d: %s: %s\n", printable(r.Subject), region.Line, a.verdict(region.Verdict), printable(region.Summary))
		}
	}
	if r.Fix != "" {
		a.printf("%s %s\n", a.paint(bold, "fix:"), printable(r.Fix))
	}
	if r.Baseline != nil && len(r.Regions) > 0 {
		a.printf("%s\n", a.paint(dim, "(compared with "+printable(r.Baseline.Name)+")"))
	}
}
