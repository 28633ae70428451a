// Package lsp is a language server that shows a kdev server's annotations in an editor.
//
// It judges nothing itself. It tells the server which files are open, keeps the latest annotations,
// and answers every request from those, on the lines that the buffer still shares with the saved file.
package lsp

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/notify"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Host is the way to the server of the project that a folder is in. "" is the current folder.
type Host interface {
	// Find reports false while no server runs.
	Find(dir string) (server workspace.Server, running bool, err error)
	// Run runs a server until ctx ends. It returns nil at once if the project turns out to have one.
	Run(ctx context.Context, dir string) error
	// Browse opens an address, for an editor that cannot.
	Browse(address string) error
}

type server struct {
	protocol.UnimplementedServer
	host    Host
	version string
	client  protocol.Client
	// opened is closed with the first file: an editor that shows none needs no server.
	opened chan struct{}
	exit   context.CancelFunc
	// toServer and toEditor are raised while there is something new to send.
	toServer, toEditor notify.Flag
	latest             notify.Latest[annotations]

	mu        sync.Mutex
	dir       string
	abilities abilities
	shutDown  bool
	documents []*document // the most recently used first
	interest  int         // see model.Interest.Number
}

// annotations are the latest that a server has sent. They are zero while there is no server.
type annotations struct {
	model.Annotations
	from *workspace.Server
}

// abilities are what the editor can do beyond the basics.
type abilities struct {
	refreshLenses, refreshHints, showDocument bool
	// onlyDiagnostics says that it has no lenses and refuses to refresh hints, so nothing else can bring it new figures.
	onlyDiagnostics bool
}

// Serve speaks the protocol on a stream until the editor leaves, or ctx ends. Any server that it started ends with it.
func Serve(ctx context.Context, stream io.ReadWriteCloser, host Host, version string) error {
	running, exit := context.WithCancel(ctx)
	s := &server{
		host: host, version: version, exit: exit, opened: make(chan struct{}),
		toServer: notify.NewFlag(), toEditor: notify.NewFlag(),
	}
	// protocol.NewServer would handle messages side by side, and edits must be taken in order.
	conn := jsonrpc2.NewConn(jsonrpc2.NewStream(stream), jsonrpc2.WithCodec(codec{}))
	s.client = protocol.ClientDispatcher(conn)
	conn.Go(running, s.handler())
	go s.publish(running)
	var attached sync.WaitGroup
	attached.Go(func() { s.stayAttached(running) })
	select {
	case <-conn.Done():
	case <-running.Done():
	}
	exit()
	attached.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.shutDown && ctx.Err() == nil {
		return errors.New("the editor left without shutting the language server down")
	}
	return nil
}

func (s *server) handler() jsonrpc2.Handler {
	handle := protocol.CancelHandler(protocol.ServerHandler(s, jsonrpc2.MethodNotFoundHandler))
	return func(ctx context.Context, request *jsonrpc2.Request) (any, error) {
		isCall := request.IsCall()
		// The library recycles a request's context, and panics if one derived from it is still watching that.
		result, err := handle(context.WithoutCancel(ctx), request)
		if err != nil && !isCall { // An error here would end the connection.
			slog.Debug("cannot take a notification", "method", request.Method(), "error", err)
			s.takeBadText(request)
			return nil, nil
		}
		return result, err
	}
}

// codec is the protocol's own encoding, which knows its union types.
type codec struct{}

func (codec) Marshal(value any) ([]byte, error)      { return protocol.Marshal(value) }
func (codec) Unmarshal(data []byte, value any) error { return protocol.Unmarshal(data, value) }

func (s *server) Initialize(_ context.Context, params *protocol.InitializeParams) (*protocol.InitializeResult, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if folders, _ := params.WorkspaceFolders.Get(); len(folders) > 0 {
		s.dir = pathOf(folders[0].URI)
	} else if root := params.RootURI; root != nil { //nolint:staticcheck // Some editors send nothing else.
		s.dir = pathOf(*root)
	}
	isSet := func(flag *bool) bool { return flag != nil && *flag }
	if w := params.Capabilities.Workspace; w != nil {
		s.abilities.refreshLenses = w.CodeLens != nil && isSet(w.CodeLens.RefreshSupport)
		s.abilities.refreshHints = w.InlayHint != nil && isSet(w.InlayHint.RefreshSupport)
		hasLenses := params.Capabilities.TextDocument != nil && params.Capabilities.TextDocument.CodeLens != nil
		s.abilities.onlyDiagnostics = !hasLenses && w.InlayHint != nil && w.InlayHint.RefreshSupport != nil && !s.abilities.refreshHints
	}
	if w := params.Capabilities.Window; w != nil {
		s.abilities.showDocument = w.ShowDocument != nil && w.ShowDocument.Support
	}
	return &protocol.InitializeResult{
		ServerInfo: protocol.ServerInfo{Name: "kdev", Version: protocol.NewOptional(s.version)},
		Capabilities: protocol.ServerCapabilities{
			PositionEncoding:       protocol.PositionEncodingKindUTF16,
			TextDocumentSync:       &protocol.TextDocumentSyncOptions{OpenClose: new(true), Change: new(protocol.TextDocumentSyncKindFull), Save: protocol.Boolean(true)},
			HoverProvider:          protocol.Boolean(true),
			CodeLensProvider:       &protocol.CodeLensOptions{},
			InlayHintProvider:      protocol.Boolean(true),
			CodeActionProvider:     protocol.Boolean(true),
			ExecuteCommandProvider: protocol.ExecuteCommandOptions{Commands: []string{whyCommand, diffCommand}},
		},
	}, nil
}

func (s *server) Shutdown(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shutDown = true
	return nil
}

func (s *server) Exit(context.Context) error {
	s.exit()
	return nil
}

// pathOf is "" for what is no local file.
func pathOf(address uri.URI) string {
	if !address.IsFile() {
		return ""
	}
	return address.FsPath()
}
