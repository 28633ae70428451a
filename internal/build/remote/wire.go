package remote

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/gob"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// NodeCommand is the hidden command under which kdev runs NodeMain.
const NodeCommand = "__node"

// mark starts every message, and names their format. A message is one line of text, because
// srun forwards lines, and a site's scripts may print among them.
const mark = "kdev-node-1 "

// message is what the two sides say to each other. One field is set, or none for a sign of life.
type message struct {
	// To the node.
	Order *order
	Reply *parcel // to Ask; empty if there is no such entry

	// From the node.
	Host   string // first
	Log    []byte
	Ask    *cache.Ref // for an entry that would spare the compile
	Result *delivery  // last
}

// order asks a node for one compile.
type order struct {
	Family  string
	Command toolchain.Command
	Places  record.PathMap
	Deps    []string
	Recipe  []string
	Force   bool
	Timeout time.Duration
	// Inputs are files that the kernel is known to read, as they are at home.
	Inputs map[string]digest.Sum
}

// delivery is a node's last word.
type delivery struct {
	Refusal          string // completes "node NAME ...", and leaves the rest empty
	Compiled         bool
	Key              cache.Key
	Manifest, Result parcel
}

// parcel is a cache entry with the content of its blobs.
type parcel struct {
	Entry    cache.Entry
	Contents [][]byte
}

func pack(store *cache.Store, ref cache.Ref) (parcel, error) {
	entry, err := store.Get(ref.Kind, ref.Key)
	if err != nil {
		return parcel{}, err
	}
	p := parcel{entry, make([][]byte, len(entry.Blobs))}
	for i, blob := range entry.Blobs {
		if p.Contents[i], err = store.ReadBlob(blob); err != nil {
			return parcel{}, err
		}
	}
	return p, nil
}

// unpack stores the blobs.
func (p parcel) unpack(store *cache.Store) error {
	for i, blob := range p.Entry.Blobs {
		if i >= len(p.Contents) || digest.Of(p.Contents[i]) != blob.Sum {
			return errDamaged
		}
		if _, err := store.PutBlob(p.Contents[i], blob.Ext); err != nil {
			return err
		}
	}
	return nil
}

// sender is safe for concurrent use.
type sender struct {
	mu sync.Mutex
	to io.Writer
}

// send reports no error: a side that has gone shows as the end of what it sends.
func (s *sender) send(m message) {
	var data bytes.Buffer
	_ = gob.NewEncoder(&data).Encode(m) // Unlike JSON, gob keeps paths that are not UTF-8.
	s.mu.Lock()
	defer s.mu.Unlock()
	_, _ = s.to.Write(append(base64.StdEncoding.AppendEncode([]byte(mark), data.Bytes()), '\n'))
}

// receive returns the next message, or io.EOF.
func receive(from *bufio.Reader) (m message, err error) {
	for {
		line, err := from.ReadBytes('\n')
		if err != nil {
			return m, io.EOF
		}
		if _, text, found := bytes.Cut(line, []byte(mark)); found {
			if gob.NewDecoder(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(text))).Decode(&m) != nil {
				return m, fmt.Errorf("the job %w", errDamaged)
			}
			return m, nil
		}
	}
}
