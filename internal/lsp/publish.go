package lsp

import (
	"context"
	"path/filepath"
	"reflect"
	"slices"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/notify"
)

// display is all that the editor is told without asking.
type display struct {
	diagnostics map[uri.URI]*protocol.PublishDiagnosticsParams
	lenses      map[uri.URI][]protocol.CodeLens
	problems    []string
}

// publish sends the editor what has changed, until ctx ends. Errors mean that the editor has gone, which ends ctx.
func (s *server) publish(ctx context.Context) {
	refresh := notify.NewFlag()
	go s.refresh(ctx, refresh)
	var shown display
	told := map[string]bool{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.toEditor:
		}
		next := s.display()
		for address, params := range next.diagnostics {
			if !reflect.DeepEqual(params, shown.diagnostics[address]) {
				_ = s.client.PublishDiagnostics(ctx, params)
			}
		}
		for address := range shown.diagnostics {
			if next.diagnostics[address] == nil {
				_ = s.client.PublishDiagnostics(ctx, &protocol.PublishDiagnosticsParams{URI: address, Diagnostics: []protocol.Diagnostic{}})
			}
		}
		for _, problem := range next.problems {
			if !told[problem] {
				told[problem] = true
				s.tell(ctx, protocol.MessageTypeWarning, problem)
			}
		}
		if len(next.lenses)+len(shown.lenses) > 0 && !reflect.DeepEqual(next.lenses, shown.lenses) {
			refresh.Raise()
		}
		shown = next
	}
}

// refresh has the editor ask for lenses and hints again. It waits for replies, which diagnostics must not.
func (s *server) refresh(ctx context.Context, due <-chan struct{}) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-due:
		}
		s.mu.Lock()
		can := s.abilities
		s.mu.Unlock()
		// An editor that refuses still asks when it sees fit.
		if can.refreshLenses {
			_ = s.client.CodeLensRefresh(ctx)
		}
		if can.refreshHints {
			_ = s.client.InlayHintRefresh(ctx)
		}
	}
}

func (s *server) display() display {
	s.mu.Lock()
	defer s.mu.Unlock()
	latest, _ := s.latest.Load()
	d := display{diagnostics: map[uri.URI]*protocol.PublishDiagnosticsParams{}, lenses: map[uri.URI][]protocol.CodeLens{}, problems: latest.Problems}
	for _, doc := range s.documents {
		o := latest.over(doc)
		all, lenses := diagnosticsOf(o), lensesOf(doc.uri, o)
		for _, lens := range lenses {
			if s.abilities.onlyDiagnostics {
				at := protocol.Range{Start: lens.Range.End, End: lens.Range.End}
				all = append(all, protocol.Diagnostic{Range: at, Severity: protocol.DiagnosticSeverityHint, Source: protocol.NewOptional("kdev"), Message: protocol.String(lens.Command.Title)})
			}
		}
		if len(all) > 0 {
			d.diagnostics[doc.uri] = &protocol.PublishDiagnosticsParams{URI: doc.uri, Version: protocol.NewOptional(doc.version), Diagnostics: all}
		}
		if len(lenses) > 0 {
			d.lenses[doc.uri] = lenses
		}
	}
	for path, saved := range latest.Files {
		if slices.ContainsFunc(s.documents, func(doc *document) bool { return doc.Path == path }) {
			continue
		}
		if all := diagnosticsOf(newOverlay(saved, saved.Lines)); len(all) > 0 {
			address := s.addressOf(path, saved.Name)
			d.diagnostics[address] = &protocol.PublishDiagnosticsParams{URI: address, Diagnostics: all}
		}
	}
	return d
}

// addressOf spells a closed file's path as the editor would, which may have come to the project through a link.
func (s *server) addressOf(path, name string) uri.URI {
	if through := filepath.Join(s.dir, name); s.dir != "" && filesys.Real(through) == path {
		return uri.File(through)
	}
	return uri.File(path)
}

// over lays the annotations over a buffer, and is empty for a file that kdev says nothing of. The server's lock is held.
func (a annotations) over(d *document) overlay { return newOverlay(a.Files[d.Path], d.lines) }

func diagnosticsOf(o overlay) (all []protocol.Diagnostic) {
	for _, m := range o.Messages {
		r, found := o.rangeOf(m)
		if !found {
			continue
		}
		d := protocol.Diagnostic{Range: r, Source: protocol.NewOptional("kdev"), Message: protocol.String(m.Text)}
		switch m.Kind {
		case model.ErrorMessage:
			d.Severity = protocol.DiagnosticSeverityError
		case model.WarningMessage:
			d.Severity = protocol.DiagnosticSeverityWarning
		case model.NoticeMessage:
			d.Severity = protocol.DiagnosticSeverityInformation
		case model.NoEffectMessage:
			d.Severity, d.Code = protocol.DiagnosticSeverityHint, protocol.String(m.Verdict)
		case model.SkippedMessage:
			d.Severity, d.Tags = protocol.DiagnosticSeverityHint, protocol.NewDiagnosticTags(protocol.DiagnosticTagUnnecessary)
		}
		all = append(all, d)
	}
	return all
}
