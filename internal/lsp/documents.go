package lsp

import (
	"context"
	"encoding/json"
	"slices"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// document is an open buffer.
type document struct {
	model.OpenFile
	uri     uri.URI
	version int32
	lines   []string
}

// find returns nil for a buffer that is not open. The lock is held.
func (s *server) find(address uri.URI) *document {
	if i := slices.IndexFunc(s.documents, func(d *document) bool { return d.uri == address }); i >= 0 {
		return s.documents[i]
	}
	return nil
}

// use puts a document first, and has the server told. The lock is held.
func (s *server) use(d *document) {
	s.forget(d.uri)
	s.documents = slices.Insert(s.documents, 0, d)
}

func (s *server) forget(address uri.URI) {
	s.documents = slices.DeleteFunc(s.documents, func(d *document) bool { return d.uri == address })
	s.interest++
	s.toServer.Raise()
	s.toEditor.Raise()
}

func (s *server) DidOpen(_ context.Context, params *protocol.DidOpenTextDocumentParams) error {
	s.open(params.TextDocument.URI, params.TextDocument.Version, params.TextDocument.Text)
	return nil
}

func (s *server) open(address uri.URI, version int32, text string) {
	path := pathOf(address)
	if path == "" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-s.opened:
	default:
		close(s.opened)
	}
	s.use(&document{OpenFile: model.OpenFile{Path: filesys.Real(path)}, uri: address, version: version, lines: model.SplitLines([]byte(text))})
}

func (s *server) DidChange(_ context.Context, params *protocol.DidChangeTextDocumentParams) error {
	for _, change := range params.ContentChanges {
		// Only whole texts were asked for. After anything else the buffer is unknown, and shares no line with the file.
		text := ""
		if whole, ok := change.(*protocol.TextDocumentContentChangeWholeDocument); ok {
			text = whole.Text
		}
		s.change(params.TextDocument.URI, params.TextDocument.Version, text)
	}
	return nil
}

func (s *server) change(address uri.URI, version int32, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if d := s.find(address); d != nil {
		d.version, d.lines = version, model.SplitLines([]byte(text))
		s.toEditor.Raise()
	}
}

func (s *server) DidSave(_ context.Context, params *protocol.DidSaveTextDocumentParams) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range s.documents {
		d.Hover = 0 // Or the server would work the answer out again after every save.
	}
	if d := s.find(params.TextDocument.URI); d != nil {
		d.OpenFile = model.OpenFile{Path: filesys.Real(pathOf(d.uri)), Saved: true}
		s.use(d)
	}
	return nil
}

func (s *server) DidClose(_ context.Context, params *protocol.DidCloseTextDocumentParams) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forget(params.TextDocument.URI)
	return nil
}

// takeBadText opens or changes a buffer that is not valid Unicode, which editors do send and the library refuses.
func (s *server) takeBadText(request *jsonrpc2.Request) {
	var params struct {
		TextDocument struct {
			URI     uri.URI
			Version int32
			Text    string
		}
		ContentChanges []struct{ Text string }
	}
	if json.Unmarshal(request.Params(), &params) != nil {
		return
	}
	item := params.TextDocument
	if request.Method() == protocol.MethodTextDocumentDidOpen {
		s.open(item.URI, item.Version, item.Text)
	} else if n := len(params.ContentChanges); n > 0 {
		s.change(item.URI, item.Version, params.ContentChanges[n-1].Text)
	}
}
