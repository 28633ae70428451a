package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/cli/browser"
	"github.com/spf13/cobra"

	"github.com/kdev-tools/kdev/internal/lsp"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/workspace"
)

func lspCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lsp",
		Short: "Be a language server for an editor, on standard input and output",
		Long: "Show errors, edits without effect, registers and instructions in an editor, beside clangd or Pyright.\n" +
			"It attaches to the project's server, or runs one for as long as the editor stays.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			browser.Stdout = a.stderr // Standard output is the protocol's.
			return lsp.Serve(cmd.Context(), struct {
				io.ReadCloser
				io.Writer
			}{os.Stdin, a.stdout}, editorHost{a}, version())
		},
	}
	cmd.Flags().Bool("stdio", true, "")
	_ = cmd.Flags().MarkHidden("stdio") // Some editors add it to every language server's command.
	return cmd
}

// editorHost is an lsp.Host whose own server is a child process.
type editorHost struct{ *app }

func (h editorHost) Find(dir string) (server workspace.Server, running bool, err error) {
	if h.options.Store == nil {
		if h.options.Store, err = workspace.OpenStore(h.env); err != nil {
			return server, false, err
		}
	}
	server, running = workspace.FindServer(h.options.Store, workspace.FindRoot(h.options.Store, filesys.Real(cmp.Or(dir, "."))))
	return server, running, nil
}

func (h editorHost) Run(ctx context.Context, dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	var messages bytes.Buffer
	cmd := exec.CommandContext(ctx, self, "serve", "--"+forEditorFlag)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, h.env, &messages
	// The child ends with its input, so also if this process is killed.
	input, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	cmd.Cancel, cmd.WaitDelay = input.Close, 5*time.Second
	err = cmd.Run()
	if _, message, found := strings.Cut(messages.String(), "kdev: "); err != nil && found {
		return errors.New(strings.TrimSpace(message))
	} else if err != nil {
		return errors.New("the server ended: " + err.Error())
	}
	return nil
}

func (editorHost) Browse(address string) error { return browser.OpenURL(address) }

// forEditorFlag makes a server end with its standard input, and give way to any other server of the project.
const forEditorFlag = "for-editor"

// untilInputEnds returns a context that ends when standard input does.
func untilInputEnds(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // An error ends the input too.
		cancel()
	}()
	return ctx
}
