package lsp

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/gorilla/websocket"
	"go.lsp.dev/protocol"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/workspace"
)

const (
	// findRest is how often to look for a server while there is none.
	findRest = 100 * time.Millisecond
	// restartGrace leaves the user time to restart a server, and spaces out attempts at one that cannot start.
	restartGrace = 3 * time.Second
)

var errOtherVersion = errors.New("the running server is another version of kdev; restart it, or the editor")

// stayAttached follows the project's server through its restarts, and runs one while there is none.
func (s *server) stayAttached(ctx context.Context) {
	select {
	case <-s.opened:
	case <-ctx.Done():
		return
	}
	s.mu.Lock()
	dir := s.dir
	s.mu.Unlock()
	var own chan error // nil unless a server of ours runs
	var notBefore time.Time
	told := ""
	for ctx.Err() == nil {
		found, running, err := s.host.Find(dir)
		if running {
			if err = s.follow(ctx, found); err == nil {
				told = ""
			}
			notBefore = time.Now().Add(restartGrace)
		} else if err == nil && own == nil && time.Now().After(notBefore) {
			own = make(chan error, 1)
			go func(ended chan<- error) { ended <- s.host.Run(ctx, dir) }(own)
		}
		select {
		case <-ctx.Done():
		case <-time.After(findRest):
		case err = <-own:
			own, notBefore = nil, time.Now().Add(restartGrace)
		}
		if err != nil && err.Error() != told && ctx.Err() == nil {
			told = err.Error()
			s.tell(ctx, protocol.MessageTypeError, told)
		}
	}
	if own != nil {
		<-own
	}
}

// follow keeps the latest annotations until the server goes, and then withdraws them. Its errors are for the user.
func (s *server) follow(ctx context.Context, found workspace.Server) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	address := "ws" + strings.TrimPrefix(found.URL, "http") + model.EditorRoute
	conn, response, err := new(websocket.Dialer).DialContext(ctx, address, http.Header{"Authorization": {"Bearer " + found.Token}})
	if response != nil {
		_ = response.Body.Close()
	}
	switch {
	case err == nil:
	case response == nil:
		slog.Debug("the server is starting or stopping", "error", err)
		return nil
	case response.StatusCode == http.StatusNotFound:
		return errOtherVersion
	default:
		return fmt.Errorf("the server at %s answered %s; restart it", found.URL, response.Status)
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	go s.sendInterest(ctx, conn)
	defer s.accept(annotations{})
	for {
		var next model.Annotations
		if err := conn.ReadJSON(&next); err != nil {
			slog.Debug("the server has gone", "error", err)
			return nil
		} else if next.Format != model.EditorFormat {
			return errOtherVersion
		}
		s.accept(annotations{next, &found})
	}
}

func (s *server) sendInterest(ctx context.Context, conn *websocket.Conn) {
	for {
		s.mu.Lock()
		interest := model.Interest{Number: s.interest}
		for _, d := range s.documents {
			interest.Files = append(interest.Files, d.OpenFile)
		}
		s.mu.Unlock()
		if conn.WriteJSON(interest) != nil {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-s.toServer:
		}
	}
}

func (s *server) accept(next annotations) {
	s.latest.Store(next)
	s.toEditor.Raise()
}

func (s *server) tell(ctx context.Context, kind protocol.MessageType, text string) {
	_ = s.client.ShowMessage(ctx, &protocol.ShowMessageParams{Type: kind, Message: "kdev: " + text}) // The editor has gone.
}
