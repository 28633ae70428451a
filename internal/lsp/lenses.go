package lsp

import (
	"context"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"
)

// overlayOf is empty for a buffer that is not open.
func (s *server) overlayOf(address uri.URI) overlay {
	s.mu.Lock()
	defer s.mu.Unlock()
	if d := s.find(address); d != nil {
		latest, _ := s.latest.Load()
		return latest.over(d)
	}
	return overlay{}
}

func (s *server) CodeLens(_ context.Context, params *protocol.CodeLensParams) ([]protocol.CodeLens, error) {
	return lensesOf(params.TextDocument.URI, s.overlayOf(params.TextDocument.URI)), nil
}

func lensesOf(address uri.URI, o overlay) []protocol.CodeLens {
	lenses := []protocol.CodeLens{}
	for _, lens := range o.Lenses {
		if index, found := o.shownAt(lens.Line); found {
			lenses = append(lenses, protocol.CodeLens{
				Range:   protocol.Range{Start: o.position(index, 0), End: o.endOf(index)},
				Command: command(lens.Text, diffCommand, target{URI: address, Kernel: lens.Kernel, Since: lens.Since}),
			})
		}
	}
	return lenses
}

func (s *server) InlayHint(_ context.Context, params *protocol.InlayHintParams) ([]protocol.InlayHint, error) {
	hints, o, caveat := []protocol.InlayHint{}, s.overlayOf(params.TextDocument.URI), ""
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.abilities.refreshHints && o.head < max(len(o.Lines), len(o.buffer)) {
		caveat = " (before this edit)" // Such an editor goes on showing these after the save.
	}
	for _, lens := range lensesOf(params.TextDocument.URI, o) {
		if at := lens.Range.End; params.Range.Start.Line <= at.Line && at.Line <= params.Range.End.Line {
			hints = append(hints, protocol.InlayHint{Position: at, Label: protocol.String(lens.Command.Title + caveat), PaddingLeft: new(true)})
		}
	}
	return hints, nil
}
