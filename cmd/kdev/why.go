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
	cmd := &cobra.Command{
		Use:   "why FILE[:LINE]|KERNEL",
		Short: "Say what the last edit did, or why it did nothing",
		Long: "Judge the last edit of a file, against the content that kdev saw before it, or else against git's HEAD.\n" +
			"For FILE:LINE, say whether the line is compiled and which instructions come from it.\n" +
			"For a kernel, or --kernel alone, say what caused its last rebuild. Exits 0 whatever the verdict.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && len(opts.Kernels) != 1 {
				return usageError{errors.New("name the file that you edited, FILE:LINE or a kernel")}
			}
			ws, err := a.open()
			if err != nil {
				return err
			}
			report, err := a.why(cmd.Context(), ws, args, opts)
			if err != nil {
				return err
			}
			if a.askServer(cmd.Context(), rebuild.Query{}); a.json { // A server may have left stale what was just built.
				return printJSON(a, report)
			}
			a.printWhy(report)
			return nil
		},
	}
	cmd.Flags().StringArrayVar(&opts.Kernels, "kernel", nil, "judge only this `KERNEL`; may be repeated")
	cmd.Flags().BoolVar(&opts.All, "all", false, "judge every kernel and edited region, however long that takes")
	a.jobsFlag(cmd)
	return a.projectFlags(cmd)
}

func (a *app) why(ctx context.Context, ws *workspace.Workspace, args []string, opts why.Options) (*model.WhyReport, error) {
	if len(args) == 0 {
		kernels := ws.Named(a.dir, opts.Kernels[0])
		if len(kernels) == 0 {
			return nil, ws.NoMatch(a.dir, opts.Kernels[0])
		}
		return why.Variants(ctx, ws, kernels)
	}
	given := opts.Kernels
	opts.Kernels = nil
	for _, arg := range given {
		kernels := ws.Named(a.dir, arg)
		if len(kernels) == 0 {
			return nil, ws.NoMatch(a.dir, arg)
		}
		for _, k := range kernels {
			opts.Kernels = append(opts.Kernels, k.Name)
		}
	}
	if isTerminal(a.stderr) && a.getenv("TERM") != "dumb" {
		opts.Progress = func(kernel string) { a.warnf("\r\x1b[K\x1b[?7ljudging %s\x1b[?7h", printable(kernel)) }
		defer a.warnf("\r\x1b[K")
	}
	path := ws.Locate(a.dir, args[0])
	if !filesys.IsFile(path) {
		// Compilers and editors add a column.
		if parts := regexp.MustCompile(`^(.+?):(\d{1,9})(:\d+)?:?$`).FindStringSubmatch(args[0]); parts != nil {
			line, _ := strconv.Atoi(parts[2]) // Nine digits fit.
			return why.Line(ctx, ws, ws.Locate(a.dir, parts[1]), line, opts)
		}
		if kernels := ws.Named(a.dir, args[0]); len(kernels) > 0 {
			return why.Variants(ctx, ws, kernels)
		} else if kernels, _ := ws.Partly(a.dir, args[0]); len(kernels) > 0 {
			return nil, ws.NoMatch(a.dir, args[0])
		}
	}
	return why.File(ctx, ws, path, opts)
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

func (a *app) printWhy(r *model.WhyReport) {
	a.printf("%s: %s\n", a.verdict(r.Verdict), printable(r.Summary))
	for _, fact := range r.Evidence {
		a.printf("  %s\n", printable(fact.String()))
	}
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
	if b := r.Baseline; b != nil && len(r.Regions) > 0 && b.From == model.FromGit {
		a.printf("%s\n", a.paint(dim, "(compared with git's HEAD)"))
	} else if b != nil && len(r.Regions) > 0 {
		a.printf("%s\n", a.paint(dim, "(compared with the content that kdev saw on "+b.Seen.Local().Format("Jan 2 15:04:05")+")"))
	}
}
