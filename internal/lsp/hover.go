package lsp

import (
	"context"
	"strings"
	"time"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/kdev-tools/kdev/internal/model"
)

const (
	// hoverPatience lets an answer that needs no compile be in the first hover.
	hoverPatience = 300 * time.Millisecond
	// serverPatience is how long a hover waits for the server to say anything at all.
	serverPatience = 2 * time.Second
)

// askAbout has the server told of a hover. It returns the number of the interest that does so, or false if the line has no place in the saved file.
func (s *server) askAbout(address uri.URI, index int) (interest int, found bool) {
	line, found := s.overlayOf(address).savedAt(index)
	s.mu.Lock()
	defer s.mu.Unlock()
	d := s.find(address)
	if !found || d == nil {
		return 0, false
	}
	d.Hover = line
	s.use(d)
	return s.interest, true
}

// Hover waits for the server's answer, and a little longer for one that is no longer pending.
func (s *server) Hover(ctx context.Context, params *protocol.HoverParams) (*protocol.Hover, error) {
	address, index := params.TextDocument.URI, int(params.Position.Line)
	asked, found := s.askAbout(address, index)
	if !found {
		return nil, nil
	}
	jsonrpc2.Async(ctx)
	patience, giveUp := time.After(hoverPatience), time.After(serverPatience)
	for {
		latest, outdated := s.latest.Load()
		if latest.Interest >= asked {
			o := s.overlayOf(address)
			if now, found := o.savedAt(index); !found || o.Hover == nil || o.Hover.Line != now {
				return nil, nil
			} else if !o.Hover.Pending || patience == nil {
				return &protocol.Hover{Contents: &protocol.MarkupContent{Kind: protocol.MarkupKindMarkdown, Value: markdown(o.Hover)}}, nil
			}
		}
		select {
		case <-ctx.Done():
			return nil, protocol.ErrRequestCancelled
		case <-giveUp:
			return nil, nil
		case <-patience:
			patience = nil
		case <-outdated:
		}
	}
}

func markdown(h *model.Hover) string {
	blocks := []string{"**kdev**: " + escape(h.Summary)}
	for _, code := range h.Code {
		// Every line is indented, so none can end the block.
		blocks = append(blocks, escape(strings.TrimSpace(code.Function+" "+code.Arch)), "```asm\n    "+strings.Join(oneLineEach(code.Instructions), "\n    ")+"\n```")
	}
	for _, detail := range h.Details {
		blocks = append(blocks, "- "+escape(detail))
	}
	return strings.Join(blocks, "\n\n")
}

func oneLineEach(texts []string) (lines []string) {
	for _, text := range texts {
		lines = append(lines, strings.Join(strings.Fields(text), " "))
	}
	return lines
}

// escape keeps the user's text from being taken for markup. What kdev has put in backquotes stays code.
func escape(text string) string {
	parts := strings.Split(strings.Join(strings.Fields(text), " "), "`")
	balanced := len(parts)%2 == 1 && !strings.Contains(text, "``")
	for i := range parts {
		if i%2 == 0 || !balanced {
			parts[i] = strings.NewReplacer(`\`, `\\`, "*", `\*`, "_", `\_`, "<", `\<`, "[", `\[`, "&", `\&`, "~", `\~`).Replace(parts[i])
		}
	}
	if !balanced {
		return strings.Join(parts, "\\`")
	}
	return strings.Join(parts, "`")
}
