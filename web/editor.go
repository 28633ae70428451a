package web

import (
	"encoding/json"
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
	interests := receive(r.Context(), conn, maxInterestSize, func(data []byte) (model.Interest, error) {
		var next model.Interest
		err := json.Unmarshal(data, &next)
		return next, err
	})
	var sent model.Annotations
	editor := s.queries.Editor()
	for interest, open := <-interests; open; {
		start, answered := time.Now(), s.queries.Answered()
		snapshot, outdated := s.loop.Snapshot()
		next := editor.Annotate(snapshot, interest)
		busy, idle := rests(time.Since(start))
		if !reflect.DeepEqual(next, sent) {
			sent = next
			if send(conn, next) != nil {
				return
			}
		}
		// Only the editor's own questions cut the first rest short.
		select {
		case interest, open = <-interests:
			continue
		case <-time.After(min(busy, maxIdleRest/2)):
		}
		select {
		case <-r.Context().Done():
			return
		case interest, open = <-interests:
		case <-outdated:
		case <-answered:
		case <-time.After(idle):
		}
	}
}
