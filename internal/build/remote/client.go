package remote

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// The variables that configure a Cache.
const (
	variablePrefix   = "KDEV_REMOTE_"
	tokenVariable    = variablePrefix + "TOKEN"
	userVariable     = variablePrefix + "USER"
	passwordVariable = variablePrefix + "PASSWORD"
	readOnlyVariable = variablePrefix + "READ_ONLY"
)

const (
	// stride is how much of a body must move within the patience. So a large file may take
	// long, and a server that only drips may not.
	stride = 64 << 10
	// slowInARow misses that each took a quarter of the patience are a fault too: they add up, and save nothing.
	slowInARow = 3
)

// The errors of a client repeat nothing that a server said, which could echo the credentials.
var (
	errAbsent  = errors.New("has no such file")
	errSlow    = errors.New("is too slow")
	errDamaged = errors.New("sent damaged data")
)

// client speaks Bazel's HTTP cache protocol: GET and PUT below one address.
type client struct {
	base          *url.URL
	authorization string            // the header; "" to send none
	withheld      bool              // there are credentials, and the address is not safe for them
	transport     http.RoundTripper // follows no redirect, so credentials go to one host only
	slow          atomic.Int32
}

func newClient(base *url.URL, getenv func(string) string) *client {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute}
	c := &client{base: base, authorization: authorization(getenv), transport: transport}
	if c.authorization != "" && !isPrivate(base) {
		c.authorization, c.withheld = "", true
	}
	return c
}

func authorization(getenv func(string) string) string {
	if token := strings.TrimSpace(getenv(tokenVariable)); token != "" {
		return "Bearer " + token
	}
	if user := getenv(userVariable); user != "" {
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+getenv(passwordVariable)))
	}
	return ""
}

// isPrivate reports whether nobody on the network can read a request: it is encrypted, or never
// leaves this machine. These are the hosts for which Go uses no proxy.
func isPrivate(address *url.URL) bool {
	return address.Scheme == "https" || address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback()
}

// get returns a file of at most limit bytes.
func (c *client) get(ctx context.Context, path string, limit int64, patience time.Duration) ([]byte, error) {
	var connected time.Time // A handshake is paid once, so it does not count.
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected = time.Now() }})
	var data []byte
	err := c.exchange(ctx, http.MethodGet, path, nil, patience, func(status int, body io.Reader) (err error) {
		absent := status == http.StatusNotFound || status == http.StatusNoContent // as for Bazel
		if !absent || time.Since(connected) < patience/4 {
			c.slow.Store(0)
		} else if c.slow.Add(1) >= slowInARow {
			return errSlow
		}
		if absent {
			return errAbsent
		} else if status != http.StatusOK {
			return refusal(status)
		}
		if data, err = io.ReadAll(io.LimitReader(body, limit+1)); err != nil {
			return unreachable(err)
		} else if int64(len(data)) > limit {
			return errDamaged
		}
		return nil
	})
	return data, err
}

func (c *client) put(ctx context.Context, path string, data []byte, patience time.Duration) error {
	return c.exchange(ctx, http.MethodPut, path, data, patience, func(status int, _ io.Reader) error {
		if status/100 != 2 {
			return refusal(status)
		}
		return nil
	})
}

func (c *client) exchange(ctx context.Context, method, path string, data []byte, patience time.Duration, take func(status int, body io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(patience, func() { cancel(errSlow) })
	defer watchdog.Stop()
	watched := func(r io.Reader) io.Reader { return &paced{Reader: r, onStride: func() { watchdog.Reset(patience) }} }

	request := (&http.Request{Method: method, URL: c.base.JoinPath(path), Header: http.Header{"User-Agent": {"kdev"}}}).WithContext(ctx)
	if len(data) > 0 {
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(watched(bytes.NewReader(data))), nil }
		request.Body, _ = request.GetBody()
		request.ContentLength = int64(len(data))
		request.Header["Idempotency-Key"] = nil // Sends nothing, and allows a retry on a connection that the server had closed.
	}
	if c.authorization != "" {
		request.Header.Set("Authorization", c.authorization)
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		err = unreachable(err)
	} else {
		err = take(response.StatusCode, watched(response.Body))
		_, _ = io.CopyN(io.Discard, response.Body, stride) // An unread error page would cost the connection.
		_ = response.Body.Close()
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// paced calls onStride each time that a stride has been read.
type paced struct {
	io.Reader
	onStride func()
	read     int
}

func (p *paced) Read(buffer []byte) (int, error) {
	n, err := p.Reader.Read(buffer)
	if p.read += n; p.read >= stride {
		p.read = 0
		p.onStride()
	}
	return n, err
}

func refusal(status int) error {
	remedy := ""
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		remedy = fmt.Sprintf(" (check %s, or %s and %s)", tokenVariable, userVariable, passwordVariable)
	case status == http.StatusRequestEntityTooLarge:
		remedy = " (raise the server's limit: client_max_body_size in nginx)"
	case status/100 == 3:
		remedy = " (kdev follows no redirect: put the final address in kdev.toml)"
	}
	return fmt.Errorf("answers %d %s%s", status, http.StatusText(status), remedy)
}

func unreachable(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return fmt.Errorf("cannot be reached (%w)", errno)
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Errorf("cannot be reached (%s)", dns.Err)
	}
	if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("is not trusted (%w)", certificate.Err)
	}
	return errors.New("gave no valid answer")
}
