package main

import (
	"bufio"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/trust"
	"github.com/kdev-tools/kdev/internal/workspace"
)

type trustReport struct {
	Root     string               `json:"root"`
	Trusted  bool                 `json:"trusted"`
	Requests []model.TrustRequest `json:"requests"`
}

func trustCommand(a *app) *cobra.Command {
	var revoke bool
	cmd := &cobra.Command{
		Use:   "trust",
		Short: "Allow what this project asks for: its scripts, remote cache and outside files",
		Long: "Show what this project asks for beyond the compilers on your PATH, and record your consent.\n" +
			"Consent is bound to those settings, so one that changes asks again. " + trust.Variable + "=1 consents for one command.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			decide := a.grantTrust
			if revoke {
				decide = a.revokeTrust
			}
			report, err := decide()
			if err != nil {
				return err
			}
			a.alertServer(cmd.Context())
			switch {
			case a.json:
				return printJSON(a, report)
			case revoke:
				a.printf("%s is no longer trusted\n", printable(report.Root))
			case len(report.Requests) == 0:
				a.printf("%s asks for nothing that needs consent\n", printable(report.Root))
			default:
				a.printf("%s may now use:\n%s`kdev trust --revoke` takes that back\n", printable(report.Root), listRequests(report.Requests))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&revoke, "revoke", false, "take back all consent for this project")
	return a.projectFlags(cmd)
}

func (a *app) grantTrust() (trustReport, error) {
	ws, err := a.open()
	if err != nil {
		return trustReport{}, err
	}
	report := trustReport{Root: ws.Root, Trusted: true, Requests: append([]model.TrustRequest{}, ws.Project.Requests...)}
	if len(report.Requests) == 0 {
		return report, ws.Project.Consent.Revoke()
	}
	return report, ws.Project.Consent.Grant(report.Requests)
}

// revokeTrust does not load the project, so it works whatever state that is in.
func (a *app) revokeTrust() (trustReport, error) {
	if err := a.locate(); err != nil {
		return trustReport{}, err
	}
	return trustReport{Root: a.options.Root, Requests: []model.TrustRequest{}}, trust.Load(a.options.Root, a.getenv).Revoke()
}

func listRequests(requests []model.TrustRequest) string {
	var lines strings.Builder
	for _, r := range requests {
		lines.WriteString(printable("  " + r.Where + ": " + string(r.Kind) + " " + r.Setting + "\n"))
	}
	return lines.String()
}

// askForTrust puts a project's new requests to a user at a terminal, and returns the project as their
// answer leaves it. A no is stored too, so the same requests are never put twice.
func (a *app) askForTrust(ctx context.Context, ws *workspace.Workspace) (*workspace.Workspace, error) {
	consent, untrusted := ws.Project.Consent, ws.Project.Untrusted()
	if consent.Err != nil || !slices.ContainsFunc(untrusted, consent.Undecided) || !isTerminal(a.stderr) || !ownsTerminal(os.Stdin) {
		return ws, nil
	}
	a.warnf("%s asks to use:\n%sTrust it? [y/N] ", printable(ws.Root), listRequests(untrusted))
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // The end of input is a no.
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	var err error
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			err = consent.Grant(ws.Project.Requests)
		} else {
			err = consent.Decline(untrusted)
		}
	}
	if err != nil {
		a.note("cannot store your answer: " + err.Error())
	}
	return a.open()
}

// ownsTerminal is false for a background job, which reading would stop.
func ownsTerminal(input *os.File) bool {
	foreground, err := unix.IoctlGetInt(int(input.Fd()), unix.TIOCGPGRP)
	return isTerminal(input) && (err != nil || foreground == unix.Getpgrp())
}
