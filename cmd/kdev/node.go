package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/kdev-tools/kdev/internal/build/remote"
)

// nodeCommand is what [remote] exec runs on the cluster.
func nodeCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: remote.NodeCommand, Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return remote.NodeMain(cmd.Context(), os.Stdin, a.stdout) },
	}
}
