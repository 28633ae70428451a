package web

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestGuard(t *testing.T) {
	t.Parallel()
	handler := guard("secret", http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	answer := func(url string, headers map[string]string) *httptest.ResponseRecorder {
		request, recorder := httptest.NewRequestWithContext(t.Context(), http.MethodGet, url, nil), httptest.NewRecorder()
		for name, value := range headers {
			request.Header.Set(name, value)
		}
		handler.ServeHTTP(recorder, request)
		return recorder
	}
	cookie, err := http.ParseSetCookie(answer("http://127.0.0.1:7780/?token=secret", nil).Header().Get("Set-Cookie"))
	if err != nil || !cookie.HttpOnly {
		t.Fatalf("the token gave the cookie %v, %v", cookie, err)
	}
	held := cookie.Name + "=" + cookie.Value
	for _, c := range []struct {
		name, url string
		headers   map[string]string
		want      int
	}{
		{"no token", "http://127.0.0.1:7780/api/status", nil, http.StatusUnauthorized},
		{"a wrong token", "http://127.0.0.1:7780/?token=secre", nil, http.StatusUnauthorized},
		{"a wrong cookie", "http://127.0.0.1:7780/ws", map[string]string{"Cookie": cookie.Name + "=x"}, http.StatusUnauthorized},
		{"a bearer", "http://[::1]:7780/api/status", map[string]string{"Authorization": "Bearer secret"}, http.StatusOK},
		{"a tunnel to another port", "http://localhost:9000/ws", map[string]string{"Cookie": held, "Origin": "http://localhost:9000"}, http.StatusOK},
		{"another name for this machine", "http://kdev.example:7780/?token=secret", nil, http.StatusForbidden},
		{"a page on another port", "http://localhost:7780/ws", map[string]string{"Cookie": held, "Origin": "http://localhost:3000"}, http.StatusForbidden},
		{"a page with no origin", "http://localhost:7780/ws", map[string]string{"Cookie": held, "Origin": "null"}, http.StatusForbidden},
	} {
		if got := answer(c.url, c.headers).Code; got != c.want {
			t.Errorf("%s: got status %d, want %d", c.name, got, c.want)
		}
	}
}
