package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/kdev-tools/kdev/internal/live/capture"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/view"
)

// listedCapture is one row of `kdev cache captures`.
type listedCapture struct {
	Name   string `json:"name"`
	Kernel string `json:"kernel"`
	model.Shape
	Time   time.Time `json:"time"`
	Memory int64     `json:"memory"` // bytes
	Stored int64     `json:"stored"` // bytes on disk, some of which other captures may share
}

func capturesCommand(a *app) *cobra.Command {
	var remove bool
	cmd := &cobra.Command{
		Use: "captures [FUNCTION]", Short: "List this project's captured launches, or remove them", Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := a.locate(); err != nil {
				return err
			}
			store, err := capture.Open(a.options.Store, a.stateDir())
			if err != nil {
				return err
			}
			captures, err := matchingCaptures(store.List(), args)
			if err == nil && remove {
				err = store.Remove(captures...)
			}
			if err != nil {
				return err
			}
			return a.printCaptures(captures, remove)
		},
	}
	cmd.Flags().BoolVar(&remove, "remove", false, "remove them, with their data")
	return a.jsonFlag(cmd)
}

func listCaptures(captures []*capture.Capture) []listedCapture {
	listed := []listedCapture{}
	for _, c := range captures {
		memory, stored := c.Size()
		listed = append(listed, listedCapture{c.Name, c.Kernel, c.Launch.Shape, c.Time, memory, stored})
	}
	return listed
}

func (a *app) printCaptures(captures []*capture.Capture, removed bool) error {
	listed := listCaptures(captures)
	if a.json {
		return printJSON(a, struct {
			Captures []listedCapture `json:"captures"`
		}{listed})
	}
	for _, c := range listed {
		a.printf("%s: %s, %s: %s, stored in %s, %s\n", printable(c.Kernel), printable(c.Name), c.Shape, view.Size(c.Memory), view.Size(c.Stored), c.Time.Format(time.DateTime))
	}
	if removed {
		a.printf("removed %s\n", model.Plural(len(listed), "capture"))
	} else if len(listed) == 0 {
		a.printf("this project has no capture; make some with `kdev run --capture`\n")
	}
	return nil
}
