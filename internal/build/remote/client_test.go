package remote

import (
	"net/http"
	"net/url"
	"testing"
	"time"
)

// wiretap stands for the network, and keeps the header that would have gone out.
type wiretap struct{ authorization string }

func (w *wiretap) RoundTrip(r *http.Request) (*http.Response, error) {
	w.authorization = r.Header.Get("Authorization")
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func TestCredentialsNeverCrossANetworkInTheClear(t *testing.T) {
	for address, safe := range map[string]bool{
		"https://cache.example": true, "http://127.0.0.1:81": true, "http://[::1]:81": true, "http://localhost": true,
		"http://cache.example": false, "http://localhost.example": false, "http://127.0.0.1.example": false, "http://192.0.2.1": false,
	} {
		for _, variable := range []string{tokenVariable, userVariable} {
			base, _ := url.Parse(address)
			c, tap := newClient(base, func(name string) string { return map[string]string{variable: "made-up"}[name] }), &wiretap{}
			c.transport = tap
			if err := c.put(t.Context(), "ac/x", nil, time.Minute); err != nil || (tap.authorization != "") != safe || c.withheld == safe {
				t.Errorf("%s with %s: sent %q, error %v", address, variable, tap.authorization, err)
			}
		}
	}
}
