package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/cli/browser"
	"github.com/spf13/cobra"

	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/sources"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/workspace"
	"github.com/kdev-tools/kdev/web"
)

// defaultAddress is tried first, so that one SSH tunnel serves day after day.
const defaultAddress = "127.0.0.1:7780"

// rootCommand is `kdev` alone, which serves.
func rootCommand(a *app) *cobra.Command {
	cmd := serveCommand(a)
	cmd.Use, cmd.Short, cmd.Version = "kdev [DIR]", "A dev server for GPU kernels", version()
	cmd.Long = "kdev watches your GPU kernels, rebuilds exactly those that a save reaches,\nand says whether their machine code changed."
	cmd.Example = "  kdev --open                 watch this project\n  kdev why include/tile.cuh   why did my edit have no effect?\n  kdev wait && make && kdev audit && ./bench"
	return cmd
}

func serveCommand(a *app) *cobra.Command {
	var address string
	var open bool
	var focus []string
	options := sources.Options{Watch: true, Exec: sources.Exec{Output: a.stdout}}
	cmd := &cobra.Command{
		Use:   "serve [DIR]",
		Short: "Watch, rebuild and serve the dashboard (the default)",
		Args:  folderArgument,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				if err := os.Chdir(args[0]); err != nil {
					return usageError{err}
				}
			}
			if err := a.locate(); err != nil {
				return err
			}
			if err := a.focusOn(focus); err != nil {
				return err
			}
			return a.serve(cmd.Context(), address, open, options)
		},
	}
	cmd.SuggestionsMinimumDistance = 2
	flags := cmd.Flags()
	flags.StringVar(&address, "addr", "", "listen on this loopback `HOST:PORT`; port 0 picks one (default: "+defaultAddress+" if it is free)")
	flags.BoolVar(&open, "open", false, "open the dashboard in a browser")
	flags.StringArrayVar(&focus, "focus", nil, "build in the background only the kernels in this `PATH`, or that read it (may be repeated)")
	flags.BoolVar(&options.Poll, "poll", false, "poll for changes, for a file system without events")
	flags.StringVar(&options.Exec.Line, "exec", "", "run this shell `COMMAND` after each edit that can change the program")
	flags.BoolVar(&options.LoadCheck, "load-check", false, "load each new binary on an idle local NVIDIA GPU")
	flags.BoolVar(&a.forEditor, forEditorFlag, false, "")
	_ = flags.MarkHidden(forEditorFlag)
	a.archFlag(cmd)
	a.jobsFlag(cmd)
	return cmd
}

// focusOn takes paths from the current folder, or else from the root.
func (a *app) focusOn(paths []string) error {
	for _, given := range paths {
		path := filesys.Abs(a.dir, given)
		if !filesys.Exists(path) {
			path = filesys.Abs(a.options.Root, given)
		}
		if !filesys.Exists(path) {
			return usageError{fmt.Errorf("--focus takes a source, a header or a folder, and there is no %s", given)}
		}
		a.options.Focus = append(a.options.Focus, filesys.Real(path))
	}
	return nil
}

// folderArgument tells a mistyped command from a folder.
func folderArgument(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if filesys.IsFolder(args[0]) {
		return cobra.MaximumNArgs(1)(cmd, args)
	}
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("%q is neither a command nor a folder (did you mean %s?)", args[0], strings.Join(near, " or "))
	}
	return fmt.Errorf("%q is neither a command nor a folder", args[0])
}

// serve runs a server until ctx ends. The project has been located.
func (a *app) serve(ctx context.Context, address string, open bool, options sources.Options) error {
	if a.forEditor {
		ctx = untilInputEnds(ctx)
	}
	a.options.Arch = a.arch // Not those of another server, which locate takes.
	options.Exec.Dir = a.dir
	ws, err := a.open()
	if err == nil {
		ws, err = a.askForTrust(ctx, ws)
	}
	if err != nil {
		return err
	}
	// The last server's port and token let an open page recover by itself.
	last, _ := workspace.FindServer(ws.Store, ws.Root)
	listener, err := listen(address, strings.TrimPrefix(last.URL, "http://"))
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	me := workspace.Server{URL: "http://" + listener.Addr().String(), Token: cmp.Or(last.Token, rand.Text()), Arch: a.arch, Env: record.HashVariables(a.env)}
	release, unannounced := workspace.Announce(ws.Store, ws.Root, me)
	if unannounced == nil {
		defer release()
	} else if a.forEditor {
		if _, running := workspace.FindServer(ws.Store, ws.Root); running {
			return nil
		}
		return unannounced
	}
	loop, err := sources.Start(ws, options)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: web.Handler(loop, me.Token), ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return ctx }}
	go func() { _ = server.Serve(listener) }() // It ends with Close.
	page := me.URL + "/?token=" + me.Token
	a.printf("kdev is at %s\n", a.paint(bold, page))
	if unannounced != nil {
		a.note("other commands will not use this server: " + unannounced.Error())
	}
	if open {
		go func() {
			if err := browser.OpenURL(page); err != nil {
				a.note("cannot open a browser: " + err.Error())
			}
		}()
	}
	a.narrate(ctx, loop)
	_ = server.Close()
	loop.Close()
	return nil
}

// listen takes the address that was asked for, or else the first of the usual ones that is free.
func listen(asked, last string) (listener net.Listener, err error) {
	if asked == "" {
		for _, address := range []string{cmp.Or(last, defaultAddress), "127.0.0.1:0"} {
			if listener, err = net.Listen("tcp", address); err == nil {
				break
			}
		}
		return listener, err
	}
	host, port, err := net.SplitHostPort(asked)
	if err != nil {
		return nil, usageError{fmt.Errorf("--addr takes HOST:PORT, as in %s: %w", defaultAddress, err)}
	}
	if host = cmp.Or(host, "127.0.0.1"); host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil, usageError{fmt.Errorf("kdev listens only on loopback, not on %s; from another machine, use `ssh -L %s:127.0.0.1:%[2]s HOST`", host, port)}
	}
	if listener, err = net.Listen("tcp", net.JoinHostPort(host, port)); err != nil {
		return nil, fmt.Errorf("%w; choose another port with --addr", err)
	}
	return listener, nil
}
