package lsp

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gorilla/websocket"
	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// fixedHost has a server already.
type fixedHost struct {
	Host
	url string
}

func (h fixedHost) Find(string) (workspace.Server, bool, error) {
	return workspace.Server{URL: h.url}, true, nil
}

// An editor may send text that is not Unicode, and may give up on a hover that the server has not answered.
func TestBadTextAndCancellation(t *testing.T) {
	silent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
		if err != nil {
			return
		}
		file := model.Annotated{Lines: []string{"a"}, Messages: []model.Message{{LineRange: model.LineRange{Line: 1, EndLine: 1}, Kind: model.ErrorMessage, Text: "broken"}}}
		for err = conn.WriteJSON(model.Annotations{Format: model.EditorFormat, Files: map[string]model.Annotated{"/a.cu": file}}); err == nil; {
			_, _, err = conn.ReadMessage()
		}
	}))
	defer silent.Close()
	ours, theirs := net.Pipe()
	ended := make(chan error)
	go func() { ended <- Serve(context.Background(), theirs, fixedHost{url: silent.URL}, "test") }()
	stream := jsonrpc2.NewStream(ours)
	send := func(fields string) {
		body := `{"jsonrpc":"2.0",` + fields + "}"
		if _, err := fmt.Fprintf(ours, "Content-Length: %d\r\n\r\n%s", len(body), body); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(want string) {
		t.Helper()
		message, _, err := stream.Read(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := jsonrpc2.EncodeMessage(message); !strings.Contains(string(got), want) {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
	send(`"method":"textDocument/didOpen","params":{"textDocument":{"uri":"file:///a.cu","languageId":"cuda","version":1,"text":"\ud83d ` + "\xff" + `\na\n"}}`)
	expect(`"start":{"line":1,`)
	send(`"id":7,"method":"textDocument/hover","params":{"textDocument":{"uri":"file:///a.cu"},"position":{"line":1,"character":0}}`)
	send(`"method":"$/cancelRequest","params":{"id":7}`)
	expect(fmt.Sprint(int(protocol.LSPErrorCodesRequestCancelled)))
	send(`"id":8,"method":"shutdown"`)
	expect(`"result":null`)
	send(`"method":"exit"`)
	if err := <-ended; err != nil {
		t.Error(err)
	}
}
