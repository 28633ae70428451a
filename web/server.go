// Package web serves a loop's state to browsers and programs, behind a token.
package web

import (
	"net/http"

	"github.com/kdev-tools/kdev/rebuild"
)

type server struct {
	loop *rebuild.Loop
}

// Handler serves the page, the websocket and the JSON API to those who have the token.
func Handler(loop *rebuild.Loop, token string) http.Handler {
	s, mux := &server{loop: loop}, http.NewServeMux()
	s.routeAPI(mux)
	return guard(token, mux)
}
