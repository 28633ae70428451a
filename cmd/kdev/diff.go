package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kdev-tools/kdev/internal/diagnose"
)

func init() { commands = append(commands, diffCommand) }

func diffCommand(a *app) *cobra.Command {
	var opts diagnose.DiffOptions
	var list bool
	cmd := &cobra.Command{
		Use:   "diff KERNEL",
		Short: "Show how a kernel's machine code changed",
		Long:  "Bring a kernel up to date, and compare its machine code with the previous build's, or with git's HEAD if there is none.",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ws, err := a.open(args...)
			if err != nil {
				return err
			}
			k, err := a.oneKernel(ws, args[0])
			if err != nil {
				return err
			}
			d, err := diagnose.Diff(cmd.Context(), ws, k.Name, opts)
			switch {
			case err != nil:
				return err
			case a.json:
				return printJSON(a, d)
			case list:
				for _, b := range d.Builds {
					a.printf("%3d  %s  %s\n", b.Number, b.Time.Local().Format("Jan 2 15:04:05"), printable(b.Reason))
				}
			default:
				a.printDiff(d)
			}
			return nil
		},
	}
	cmd.Flags().IntVar(&opts.From, "from", 0, "compare with build `N` (default: the one before --to)")
	cmd.Flags().IntVar(&opts.To, "to", 0, "show build `N` (default: the latest)")
	cmd.Flags().StringVar(&opts.Function, "function", "", "show only the functions whose name holds this `TEXT`")
	cmd.Flags().BoolVar(&list, "list", false, "list the builds and their numbers")
	return a.projectFlags(cmd)
}

func (a *app) printDiff(d *diagnose.BuildDiff) {
	span := fmt.Sprintf("build %d, its first", d.To.Number)
	if d.From != nil && d.From.Number == 0 {
		span = fmt.Sprintf("%s → build %d", d.From.Reason, d.To.Number)
	} else if d.From != nil {
		span = fmt.Sprintf("build %d → %d", d.From.Number, d.To.Number)
	}
	a.printf("%s, %s: %s\n", printable(d.Kernel), span, printable(d.Summary))
	for _, note := range d.Notes {
		a.warnf("note: %s\n", printable(note))
	}
	colours := map[byte]colour{'+': green, '-': red, '@': cyan}
	for _, listing := range d.Listings {
		a.printf("\n%s\n", a.paint(bold, printable(fmt.Sprintf("%s %s: +%d -%d", strings.TrimSpace(listing.Name+" "+listing.Arch), listing.Change, listing.Added, listing.Removed))))
		for line := range strings.Lines(printable(listing.Unified)) {
			if c, found := colours[line[0]]; found {
				line = a.paint(c, strings.TrimSuffix(line, "\n")) + "\n"
			}
			a.printf("%s", line)
		}
	}
}
