package lsp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/kdev-tools/kdev/internal/view"
)

const (
	whyCommand  = "kdev.why"
	diffCommand = "kdev.diff"
)

// target is the one argument of a command. Without it, a command is about the file that was used last.
type target struct {
	URI    uri.URI `json:"uri"`
	Line   int     `json:"line,omitempty"` // of the saved file, from 1
	Kernel string  `json:"kernel,omitempty"`
	Since  int     `json:"since,omitempty"` // a build's number
}

func command(title, name string, t target) protocol.Command {
	argument, _ := json.Marshal(t) // Plain data cannot fail.
	return protocol.Command{Title: title, Command: name, Arguments: []protocol.LSPAny{argument}}
}

func (s *server) CodeAction(_ context.Context, params *protocol.CodeActionParams) ([]protocol.CommandOrCodeAction, error) {
	actions, address := []protocol.CommandOrCodeAction{}, params.TextDocument.URI
	o := s.overlayOf(address)
	if o.Name == "" || len(params.Context.Only) > 0 {
		return actions, nil
	}
	actions = append(actions, new(command("kdev: what did my last edit do?", whyCommand, target{URI: address})))
	if line, found := o.savedAt(int(params.Range.Start.Line)); found {
		actions = append(actions, new(command("kdev: what does this line give?", whyCommand, target{URI: address, Line: line})))
	}
	if o.Kernel != "" {
		actions = append(actions, new(command("kdev: diff the machine code of "+o.Kernel, diffCommand, target{URI: address})))
	}
	return actions, nil
}

// ExecuteCommand opens a view of the dashboard, and returns its address.
func (s *server) ExecuteCommand(ctx context.Context, params *protocol.ExecuteCommandParams) (protocol.LSPAny, error) {
	var t target
	if len(params.Arguments) > 0 && json.Unmarshal(params.Arguments[0], &t) != nil {
		return nil, jsonrpc2.Errorf(jsonrpc2.InvalidParams, `%s takes one object, such as {"uri": "file:///a.cu"}`, params.Command)
	}
	s.mu.Lock()
	address, err := s.dashboard(params.Command, t)
	editorCan := s.abilities.showDocument
	s.mu.Unlock()
	if err != nil {
		return nil, jsonrpc2.NewError(jsonrpc2.InvalidParams, "kdev: "+err.Error())
	}
	jsonrpc2.Async(ctx)
	shown := false
	if editorCan {
		result, err := s.client.ShowDocument(ctx, &protocol.ShowDocumentParams{URI: uri.URI(address), External: new(true)})
		shown = err == nil && result != nil && result.Success
	}
	if !shown && s.host.Browse(address) != nil {
		s.tell(ctx, protocol.MessageTypeInfo, "open "+address)
	}
	return json.Marshal(address)
}

// dashboard returns the address that a command opens. The lock is held.
func (s *server) dashboard(name string, t target) (string, error) {
	d := s.find(t.URI)
	if t.URI == "" && len(s.documents) > 0 {
		d = s.documents[0]
	}
	latest, _ := s.latest.Load()
	if latest.from == nil {
		return "", errors.New("the server is not running yet")
	} else if d == nil || latest.Files[d.Path].Name == "" {
		return "", errors.New("open a file that a kernel reads, and try again")
	}
	file := latest.Files[d.Path]
	var address view.Address
	switch kernel := cmp.Or(t.Kernel, file.Kernel); {
	case name == whyCommand && t.Line > 0:
		address = view.WhyPath.OfFile(fmt.Sprint(file.Name, ":", t.Line))
	case name == whyCommand:
		address = view.WhyPath.OfFile(file.Name)
	case name != diffCommand:
		return "", fmt.Errorf("there is no command %s", name)
	case kernel == "":
		return "", fmt.Errorf("no kernel reads %s", file.Name)
	default:
		address = view.KernelPath.OfKernel(kernel).WithNumber("from", t.Since)
	}
	return latest.from.URL + address.With("token", latest.from.Token).String(), nil
}
