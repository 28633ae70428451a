package web

import (
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// guard lets through only requests with the token, for a loopback host, from the server's own pages.
func guard(token string, next http.Handler) http.Handler {
	// Cookies ignore ports, so each server needs a name of its own.
	cookieName := "kdev_" + digest.OfFields("cookie", token).Short()
	valid := func(given string) bool { return subtle.ConstantTimeCompare([]byte(given), []byte(token)) == 1 }
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Referrer-Policy", "same-origin")
		cookie, _ := r.Cookie(cookieName)
		bearer, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		switch origin := r.Header.Get("Origin"); {
		case !isLoopback(r.Host):
			http.Error(w, "kdev answers only as localhost; use an SSH tunnel from another machine", http.StatusForbidden)
		case origin != "" && origin != "http://"+r.Host:
			http.Error(w, "kdev does not answer other sites", http.StatusForbidden)
		case valid(r.URL.Query().Get("token")):
			http.SetCookie(w, &http.Cookie{Name: cookieName, Value: token, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
			next.ServeHTTP(w, r)
		case valid(bearer), cookie != nil && valid(cookie.Value):
			next.ServeHTTP(w, r)
		default:
			http.Error(w, "open the address that kdev printed when it started, which holds the token", http.StatusUnauthorized)
		}
	})
}

// isLoopback ignores the port, which an SSH tunnel changes.
func isLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	address, err := netip.ParseAddr(name)
	return name == "localhost" || err == nil && address.IsLoopback()
}
