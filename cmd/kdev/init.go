package main

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/project/config"
)

type initReport struct {
	Path    string `json:"path"`
	Kernels int    `json:"kernels"`
}

func initCommand(a *app) *cobra.Command {
	return a.projectFlags(&cobra.Command{
		Use:   "init",
		Short: "Write a kdev.toml from what was found",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if err := a.locate(); err != nil {
				return err
			}
			path := filepath.Join(a.options.Root, config.FileName)
			if _, err := os.Lstat(path); err == nil {
				return usageError{errors.New(config.FileName + " already exists in " + a.options.Root + "; edit it, or remove it first")}
			}
			ws, err := a.open()
			if err != nil {
				return err
			}
			if err := renameio.WriteFile(path, project.Init(ws.Project, ws.Root), 0o666); err != nil {
				return err
			}
			if a.json {
				return printJSON(a, initReport{path, len(ws.Project.Kernels)})
			}
			a.printf("wrote %s, with %s\n", printable(path), model.Plural(len(ws.Project.Kernels), "kernel"))
			return nil
		},
	})
}
