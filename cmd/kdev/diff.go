package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kdev-tools/kdev/internal/explain/why"
	"github.com/kdev-tools/kdev/internal/model"
)

func diffCommand(a *app) *cobra.Command {
	var opts why.DiffOptions
	var list bool
	var since string
	cmd := &cobra.Command{
		Use:   "diff KERNEL",
		Short: "Show how a kernel's machine code changed",
		Long: "Bring a kernel up to date, and compare its machine code with the previous build's, or with git's HEAD if there is none.\n" +
			"KERNEL may be a source, for all its variants, or any part of the name of a kernel or function that only one source has.",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if since != "" && opts.From != 0 {
				return usageError{errors.New("give --since or --from, not both")}
			}
			ws, err := a.open(args...)
			if err != nil {
				return err
			}
			kernels, err := a.named(ws, args[0])
			if err != nil {
				return err
			}
			if _, byFunction := ws.Finder().Partly(a.dir, args[0]); byFunction {
				opts.Function = cmp.Or(opts.Function, args[0])
			}
			if opts.Since, err = parseSince(cmd, ws, since); err != nil {
				return err
			}
			var diffs []*model.BuildDiff
			for i, k := range kernels {
				d, err := why.Diff(cmd.Context(), ws, k.Name, opts)
				if err != nil {
					return err
				}
				if i > 0 && !a.json {
					a.printf("\n")
				}
				switch {
				case a.json:
					diffs = append(diffs, d)
				case list:
					a.printBuilds(d, len(kernels) > 1)
				default:
					a.printDiff(d)
					a.printStats(d.Stat, opts.Function != "" || len(d.Functions) == 0)
				}
			}
			if a.json {
				return printVariants(a, diffs)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&opts.Stat, "stat", false, "show each function's resources and instruction mix, before and after")
	cmd.Flags().StringVar(&opts.Level, "level", "", "compare a Triton kernel at this `LEVEL`: ttgir or ptx")
	cmd.Flags().IntVar(&opts.From, "from", 0, "compare with build `N` (default: the one before --to)")
	cmd.Flags().IntVar(&opts.To, "to", 0, "show build `N` (default: the latest)")
	cmd.Flags().StringVar(&opts.Function, "function", "", "show only the functions whose name holds this `TEXT`")
	cmd.Flags().BoolVar(&list, "list", false, "list the builds and their numbers")
	sinceFlag(cmd, &since)
	cmd.MarkFlagsMutuallyExclusive("stat", "level")
	return a.projectFlags(cmd)
}

func (a *app) printBuilds(d *model.BuildDiff, titled bool) {
	if titled {
		a.printLine(bold, d.Kernel)
	}
	for _, b := range d.Builds {
		a.printf("%3d  %s  %s\n", b.Number, b.Time.Local().Format("Jan 2 15:04:05"), printable(b.Reason))
	}
}

func (a *app) printDiff(d *model.BuildDiff) {
	span := fmt.Sprintf("build %d, its first", d.To.Number)
	if d.Since != "" {
		span = fmt.Sprintf("%s → build %d", d.Since, d.To.Number)
	} else if d.From != nil {
		span = fmt.Sprintf("build %d → %d", d.From.Number, d.To.Number)
	}
	a.printf("%s, %s: %s\n", printable(d.Kernel), span, printable(d.Summary))
	for _, note := range d.Notes {
		a.note(note)
	}
	colours := map[byte]colour{'+': green, '-': red, '@': cyan}
	for _, listing := range d.Listings {
		title := fmt.Sprintf("%s %s: +%d -%d", strings.TrimSpace(listing.Label+" "+listing.Arch), listing.Change, listing.Added, listing.Removed)
		if listing.Renamed+listing.Moved > 0 {
			title += fmt.Sprintf(" (not shown: %d renamed, %d rescheduled)", listing.Renamed, listing.Moved)
		}
		a.printf("\n%s\n", a.paint(bold, printable(title)))
		for line := range strings.Lines(printable(listing.Unified)) {
			if c, found := colours[line[0]]; found {
				line = a.paint(c, strings.TrimSuffix(line, "\n")) + "\n"
			}
			a.printf("%s", line)
		}
	}
}
