package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kdev-tools/kdev/internal/live"
	"github.com/kdev-tools/kdev/internal/live/capture"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

func timeCommand(a *app) *cobra.Command {
	var check bool
	var since string
	cmd := &cobra.Command{
		Use:   "time [FUNCTION]",
		Short: "Say whether an edit is faster, and still right, on the program's own inputs",
		Long: "Build, then replay the launches that `kdev run --capture` stored, with the captured build and the current one.\n" +
			"FUNCTION is a name or a glob.",
		Example: "  kdev run --capture -- ./app\n  kdev time --check",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ws, err := a.open()
			if err != nil {
				return err
			}
			captures, err := matchingCaptures(live.Captures(ws), args)
			if err != nil {
				return err
			} else if len(captures) == 0 {
				return errors.New("there is no capture to replay; run your program once under `kdev run --capture`")
			}
			ref, err := parseSince(cmd, ws, since)
			if err != nil {
				return err
			}
			var options live.TimeOptions
			var unread error
			if ref != nil {
				options.Since = func(path string) ([]byte, bool) {
					text, known, err := ref.File(cmd.Context(), ws, path)
					unread = cmp.Or(unread, err)
					return text, known && text != nil
				}
			}
			timings, err := live.NewJudge(ws, live.Compile).Time(cmd.Context(), captures, options)
			if err = cmp.Or(err, unread); err == nil {
				err = a.printTimings(timings)
			}
			if err == nil && check && slices.ContainsFunc(timings, model.Timing.Fails) {
				return notGood
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&check, "check", false, "exit 1 if a function is slower, gives different outputs, crashes or cannot be judged")
	sinceFlag(cmd, &since)
	return a.projectFlags(cmd)
}

// matchingCaptures keeps those of the function that args name, if they name one.
func matchingCaptures(captures []*capture.Capture, args []string) ([]*capture.Capture, error) {
	if len(args) == 0 || len(captures) == 0 {
		return captures, nil
	}
	names := lists.Map(captures, func(c *capture.Capture) string { return c.Name })
	captures = slices.DeleteFunc(captures, func(c *capture.Capture) bool { return !live.Matches(args[0], c.Name) && args[0] != c.Kernel })
	if len(captures) == 0 {
		const maxNames = 8
		return nil, usageError{fmt.Errorf("no captured function matches %q; there are captures of %s", args[0], model.Some(slices.Compact(names), maxNames))}
	}
	return captures, nil
}

func (a *app) printTimings(timings []model.Timing) error {
	if a.json {
		return printJSON(a, struct {
			Functions []model.Timing `json:"functions"`
		}{timings})
	}
	for i, line := range model.TimingLines(timings) {
		a.printTiming(timings[i], line)
	}
	return nil
}

func (a *app) printTiming(t model.Timing, line string) {
	line = printable(line)
	if t.Fails() {
		line = a.paint(red, line)
	} else if t.Verdict == model.Faster {
		line = a.paint(green, line)
	}
	a.printf("%s\n", line)
	for _, d := range t.Differences[min(1, len(t.Differences)):] {
		a.printf("  %s\n", printable(d.String()))
	}
}
