package web

import (
	"encoding/json"
	"errors"
	"net/http"
	"strconv"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/query"
	"github.com/kdev-tools/kdev/rebuild"
)

func (s *server) routeAPI(mux *http.ServeMux) {
	handle := func(pattern string, serve http.HandlerFunc) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			// A name that cannot be decoded is dropped, and a request without names would be for all kernels.
			if err := r.ParseForm(); err != nil {
				reply(w, http.StatusBadRequest, &failure{err.Error() + "; percent-encode each name"})
				return
			}
			serve(w, r)
		})
	}
	handle("GET /api/status", s.status(false))
	handle("POST /api/wait", s.status(true))
	handle("GET /api/artifact", s.artifact)
	for route, act := range map[string]func(r *http.Request) error{
		"rebuild":     func(r *http.Request) error { return s.loop.Rebuild(kernels(r), r.FormValue("force") == "true") },
		"cancel":      func(r *http.Request) error { return s.loop.Cancel(kernels(r)) },
		"pin":         func(r *http.Request) error { return s.loop.Pin(kernels(r), true) },
		"unpin":       func(r *http.Request) error { return s.loop.Pin(kernels(r), false) },
		"pause":       func(*http.Request) error { return s.loop.Pause(true) },
		"resume":      func(*http.Request) error { return s.loop.Pause(false) },
		"baseline":    s.setBaseline,
		"cache/gc":    func(*http.Request) error { return s.queries.ShrinkCache() },
		"cache/clear": func(*http.Request) error { return s.queries.ClearCache() },
	} {
		handle("POST /api/"+route, func(w http.ResponseWriter, r *http.Request) {
			defer s.hub.redraw() // No snapshot announces a change of a mark, or of the cache.
			if err := act(r); err != nil {
				refuse(w, err)
				return
			}
			w.WriteHeader(http.StatusNoContent)
		})
	}
}

// setBaseline clears the kernel's baseline if the request names no build.
func (s *server) setBaseline(r *http.Request) error {
	kernel, build := r.FormValue("kernel"), r.FormValue("build")
	if build == "" {
		return s.queries.ClearBaseline(kernel)
	}
	number, _ := strconv.Atoi(build) // No build has the number 0.
	return s.queries.SetBaseline(kernel, number)
}

// kernels returns the names that a request gives. None means all.
func kernels(r *http.Request) []string { return r.Form["kernel"] }

func (s *server) status(build bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		names := kernels(r)
		status, err := s.loop.Sync(r.Context(), rebuild.Query{Kernels: names, Build: build, Differing: r.Form["differs"]})
		if err != nil {
			refuse(w, err)
			return
		}
		reply(w, http.StatusOK, status)
	}
}

// artifact waits for one kernel, and sends its binary only if it is fresh.
func (s *server) artifact(w http.ResponseWriter, r *http.Request) {
	names := kernels(r)
	if len(names) != 1 {
		reply(w, http.StatusBadRequest, &failure{"name one kernel, as in ?kernel=src/a.cu"})
		return
	}
	switch status, err := s.loop.Sync(r.Context(), rebuild.Query{Kernels: names, Build: true}); {
	case err != nil:
		refuse(w, err)
	case !status.Good(true):
		reply(w, http.StatusConflict, status)
	default:
		w.Header().Set("Content-Type", "application/octet-stream")
		http.ServeFile(w, r, status.Kernels[0].Artifact)
	}
}

type failure struct {
	Error string `json:"error"`
}

func refuse(w http.ResponseWriter, err error) {
	code := http.StatusServiceUnavailable
	if query.IsUnknownName(err) {
		code = http.StatusNotFound
	} else if errors.Is(err, rebuild.ErrOtherVariables) {
		code = http.StatusConflict
	}
	reply(w, code, &failure{err.Error()})
}

func reply[T *model.Status | *failure](w http.ResponseWriter, code int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(value) // The client has gone.
}
