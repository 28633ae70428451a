package web

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/rebuild"
)

// Ask puts a query to the server at an address, as Loop.Sync does to a loop of this process. It does not pass Force on.
func Ask(ctx context.Context, address, token string, q rebuild.Query) (*model.Status, error) {
	values := url.Values{"kernel": q.Kernels, "differs": q.Differing}.Encode()
	method, route, form := http.MethodGet, "/api/status?"+values, ""
	if q.Build {
		method, route, form = http.MethodPost, "/api/wait", values
	}
	request, err := http.NewRequestWithContext(ctx, method, address+route, strings.NewReader(form))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, errors.New("it answered " + response.Status)
	}
	var status model.Status
	return &status, json.NewDecoder(response.Body).Decode(&status)
}
