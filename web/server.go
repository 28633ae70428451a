// Package web serves a loop's state to browsers and programs, behind a token. It is transport and access:
// internal/query gathers what is shown, and ui makes the markup.
//
// A page arrives whole, and then follows a websocket. The server draws each open address again
// when something happens, and sends only the rows that the page does not have.
package web

import (
	"net/http"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/query"
	"github.com/kdev-tools/kdev/internal/view"
	"github.com/kdev-tools/kdev/rebuild"
	"github.com/kdev-tools/kdev/ui"
)

// securityPolicy allows no inline script or style, so markup that got into a page could do nothing.
const securityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

type server struct {
	loop    *rebuild.Loop
	queries *query.Service
	hub     hub
}

// Handler serves the page, the websocket and the JSON API to those who have the token.
func Handler(loop *rebuild.Loop, token string) http.Handler {
	s, mux := &server{loop: loop, queries: query.New(loop), hub: hub{feeds: map[string]*feed{}}}, http.NewServeMux()
	s.routeAPI(mux)
	for _, path := range query.PagePaths() {
		if path == view.KernelsPath {
			path += "{$}"
		}
		mux.HandleFunc("GET "+string(path), s.document)
	}
	mux.HandleFunc("GET /ws", s.socket)
	mux.HandleFunc("GET "+model.EditorRoute, s.editor)
	mux.HandleFunc("GET "+string(view.LogPath), s.wholeLog)
	mux.Handle("GET /assets/{name}", http.FileServerFS(ui.Assets()))
	return guard(token, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", securityPolicy)
		mux.ServeHTTP(w, r)
	}))
}

func (s *server) document(w http.ResponseWriter, r *http.Request) {
	s.writePage(w, r, addressOf(r.URL))
}

func (s *server) writePage(w http.ResponseWriter, r *http.Request, a view.Address) {
	snapshot, _ := s.loop.Snapshot()
	page := s.queries.Page(snapshot, a)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if _, missing := page.Content.(*view.NotFound); missing {
		w.WriteHeader(http.StatusNotFound)
	}
	_ = ui.Document(page).Render(r.Context(), w) // The client has gone.
}

func (s *server) wholeLog(w http.ResponseWriter, r *http.Request) {
	name := r.FormValue("kernel")
	log, err := s.queries.Log(name)
	if query.IsUnknownName(err) {
		s.writePage(w, r, view.KernelPath.OfKernel(name))
		return
	} else if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	if len(log.Text) == 0 {
		log.Text = []byte("The compiler has printed nothing for " + name + ".\n")
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = w.Write(log.Text) // The client has gone.
}
