package web

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"time"

	"github.com/gorilla/websocket"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/view"
)

const (
	// heartbeat lets a page notice a tunnel that went silent without closing.
	heartbeat = 2 * time.Second
	// maxStall is how long a client may take nothing before it is dropped. It reconnects by itself.
	maxStall       = 30 * time.Second
	maxAddressSize = 64 << 10
)

// update is a message to a page. A heartbeat has no steps.
type update struct {
	View  string `json:"view"` // the address that it answers, as the page spelled it
	Steps []step `json:"steps,omitempty"`
}

// client is one open page.
type client struct {
	conn *websocket.Conn
	has  *frame
	// addresses brings each address that the page moves to, and is closed when the page has gone.
	addresses <-chan string
}

// socket keeps a page up to date. It starts with the address in ?view=, and the page may send others.
func (s *server) socket(w http.ResponseWriter, r *http.Request) {
	conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has answered.
	}
	defer func() { _ = conn.Close() }()
	c := &client{conn: conn, has: &frame{}}
	c.addresses = receive(r.Context(), conn, maxAddressSize, func(data []byte) (string, error) { return string(data), nil })
	for address, open := r.FormValue("view"), true; open; {
		u, err := url.Parse(address)
		if err != nil {
			return
		}
		f, leave := s.subscribe(addressOf(u))
		address, open = c.follow(r.Context(), f, address)
		leave()
	}
}

func addressOf(u *url.URL) view.Address {
	a := view.Address{Path: view.Path(u.Path), Query: u.Query()}
	if a.Path == "" {
		a.Path = view.KernelsPath
	}
	return a.With("token", "")
}

// follow sends a feed's changes until the page moves on. A slow page skips frames, so nothing queues up for it.
func (c *client) follow(ctx context.Context, f *feed, address string) (next string, open bool) {
	for {
		latest, outdated := f.frame.Load()
		message := update{View: address}
		if latest != nil && latest != c.has {
			message.Steps, c.has = latest.patchFrom(c.has), latest
		}
		if latest != nil && send(c.conn, message) != nil {
			return "", false
		}
		select {
		case <-ctx.Done():
			return "", false
		case next, open = <-c.addresses:
			return next, open
		case <-outdated:
		case <-time.After(heartbeat):
		}
	}
}

// receive brings a client's messages until it goes or sends one that cannot be decoded, or ctx ends. It then closes the channel.
func receive[T string | model.Interest](ctx context.Context, conn *websocket.Conn, maxSize int64, decode func([]byte) (T, error)) <-chan T {
	conn.SetReadLimit(maxSize)
	messages := make(chan T)
	go func() {
		defer close(messages)
		for {
			_, data, errRead := conn.ReadMessage()
			message, errDecode := decode(data)
			if errRead != nil || errDecode != nil {
				return
			}
			select {
			case messages <- message:
			case <-ctx.Done():
				return
			}
		}
	}()
	return messages
}

// send writes a message as JSON. It fails if the client takes nothing for maxStall.
func send[T update | model.Annotations](conn *websocket.Conn, message T) error {
	if err := conn.SetWriteDeadline(time.Now().Add(maxStall)); err != nil {
		return err
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // It would double the size of markup.
	return cmp.Or(encoder.Encode(message), conn.WriteMessage(websocket.TextMessage, text.Bytes()))
}
