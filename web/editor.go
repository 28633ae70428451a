package web

import (
	"net/http"
	"reflect"
	"time"

	"github.com/gorilla/websocket"

	"github.com/kdev-tools/kdev/internal/model"
)

const maxInterestSize = 1 << 20

// editor keeps one `kdev lsp` up to date. A slow one skips states, so nothing queues up for it.
func (s *server) editor(w http.ResponseWriter, r *http.Request) {
	conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has answered.
	}
	defer func() { _ = conn.Close() }()
	conn.SetReadLimit(maxInterestSize)
	interests := make(chan model.Interest)
	go func() {
		defer close(interests)
		for {
			var next model.Interest
			if conn.ReadJSON(&next) != nil {
				return
			}
			select {
			case interests <- next:
			case <-r.Context().Done():
				return
			}
		}
	}()
	var sent model.Annotations
	editor := s.queries.Editor()
	for interest, open := <-interests; open; {
		start, answered := time.Now(), s.queries.Answered()
		snapshot, outdated := s.loop.Snapshot()
		next := editor.Annotate(snapshot, interest)
		cost := time.Since(start)
		if !reflect.DeepEqual(next, sent) {
			sent = next
			if conn.SetWriteDeadline(time.Now().Add(maxStall)) != nil || conn.WriteJSON(next) != nil {
				return
			}
		}
		// As for a page, this may take a fifth of a core at most. Only the editor's own questions cut that short.
		select {
		case interest, open = <-interests:
			continue
		case <-time.After(min(max(4*cost, minRest), maxIdleRest/2)):
		}
		select {
		case <-r.Context().Done():
			return
		case interest, open = <-interests:
		case <-outdated:
		case <-answered:
		case <-time.After(min(max(200*cost, minIdleRest), maxIdleRest)):
		}
	}
}
