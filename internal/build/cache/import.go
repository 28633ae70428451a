package cache

import (
	"archive/tar"
	"errors"
	"io"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// ErrNotExport refuses a file that does not start as an export does.
var ErrNotExport = errors.New("not a kdev cache export, or damaged at its start: make one with `kdev cache export FILE`")

const (
	// maxImportBlob is past any real artifact, and stops a small archive from filling the disk with one member.
	maxImportBlob = 4 << 30
	// maxWindow bounds the decoder's memory. It is also the zstd tool's default.
	maxWindow = 128 << 20
)

// ImportReport counts what an import did.
type ImportReport struct {
	Entries   int     `json:"entries"` // Added.
	Blobs     int     `json:"blobs"`
	Present   int     `json:"present"` // Entries that the cache already had, and kept.
	Dropped   Dropped `json:"dropped"`
	Truncated bool    `json:"truncated"` // The archive broke off; what came before was imported.
}

// Dropped counts refused entries by cause.
type Dropped struct {
	Unfinished int `json:"unfinished"` // A blob is missing.
	Damaged    int `json:"damaged"`    // It, or one of its blobs, fails its hash.
	Outside    int `json:"outside"`    // A link, or a name that is not the cache's.
	Invalid    int `json:"invalid"`    // Refused by the caller.
}

// Total is the number of dropped entries.
func (d Dropped) Total() int { return d.Unfinished + d.Damaged + d.Outside + d.Invalid }

// importer unpacks into a scratch folder under names of its own making, and moves into the cache
// only what a good entry needs.
type importer struct {
	store   *Store
	dir     string
	entries []Ref
	blobs   map[string]*stagedBlob // By name.
	report  ImportReport
}

type stagedBlob struct {
	content Blob // What the member really holds.
	adopted bool
}

// Import adds the entries of an export that are whole and that valid accepts. A nil valid accepts all.
func (s *Store) Import(r io.Reader, valid func(Kind, Entry) bool) (ImportReport, error) {
	packed, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return ImportReport{}, err
	}
	defer packed.Close()
	archive := tar.NewReader(packed)
	if err := checkExportVersion(archive); err != nil {
		return ImportReport{}, err
	}
	scratch, err := s.Scratch()
	if err != nil {
		return ImportReport{}, err
	}
	defer scratch.Remove()
	im := importer{store: s, dir: scratch.Dir, blobs: map[string]*stagedBlob{}}
	if err := im.unpack(archive); err != nil {
		return im.report, s.writeError(err)
	}
	for _, ref := range im.entries {
		if err := im.commit(ref, valid); err != nil {
			return im.report, err
		}
	}
	return im.report, nil
}

func checkExportVersion(archive *tar.Reader) error {
	if header, err := archive.Next(); err != nil || header.Name != versionMember {
		return ErrNotExport
	}
	const maxDigits = 16
	text, _ := io.ReadAll(io.LimitReader(archive, maxDigits))
	switch version, _ := strconv.Atoi(strings.TrimSpace(string(text))); {
	case version > Format:
		return &NewerFormatError{Found: version, Supported: Format}
	case version != Format:
		return ErrNotExport
	}
	return nil
}

// unpack stages members until the archive ends or breaks. It fails only if it cannot write.
func (im *importer) unpack(archive *tar.Reader) error {
	content := &faultReader{source: archive}
	ended := false
	for {
		header, err := archive.Next()
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			im.report.Truncated = !ended || !errors.Is(err, io.EOF)
			return nil
		}
		if header.Name == endMember {
			ended = true
			continue
		}
		err = im.stage(header, content)
		if content.err != nil {
			im.report.Truncated = true
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (im *importer) stage(header *tar.Header, content io.Reader) error {
	folder, name, _ := strings.Cut(header.Name, "/")
	kind, key, _ := strings.Cut(name, "/")
	ref, isRef := parseRef(kind, key)
	b, isBlob := parseBlobName(name)
	isRef, isBlob = isRef && area(folder) == entriesArea, isBlob && area(folder) == blobsArea
	switch {
	case header.Typeflag != tar.TypeReg || !isRef && !isBlob:
		im.report.Dropped.Outside++
	case isRef && header.Size > MaxEntrySize:
		im.report.Dropped.Damaged++
	case isRef:
		if err := writeAll(im.entryPath(ref), content); err != nil {
			return err
		}
		im.entries = append(im.entries, ref)
	case header.Size > maxImportBlob:
		im.blobs[name] = &stagedBlob{}
	default:
		delete(im.blobs, name) // A repeated member that breaks off must not pass as the first.
		if err := writeAll(im.blobPath(b), content); err != nil {
			return err
		}
		found, err := describe(im.blobPath(b), b.Ext)
		im.blobs[name] = &stagedBlob{content: found}
		return err
	}
	return nil
}

func (im *importer) entryPath(ref Ref) string {
	return filepath.Join(im.dir, string(ref.Kind)+"-"+ref.Key.String())
}

func (im *importer) blobPath(b Blob) string { return filepath.Join(im.dir, b.name()) }

// commit moves one staged entry and its blobs into the cache, or counts why not.
func (im *importer) commit(ref Ref, valid func(Kind, Entry) bool) error {
	e, _, err := readEntry(ref, im.entryPath(ref))
	if count := im.refusal(ref, e, err, valid); count != nil {
		*count++
		return nil
	}
	for _, b := range e.Blobs {
		if err := im.adopt(b); err != nil {
			return err
		}
	}
	im.report.Entries++
	return im.store.Put(ref.Kind, ref.Key, e)
}

// refusal returns the count to raise if an entry is not to be added.
func (im *importer) refusal(ref Ref, e Entry, readErr error, valid func(Kind, Entry) bool) *int {
	dropped := &im.report.Dropped
	if damaged, ok := errors.AsType[*DamagedError](readErr); ok && damaged.Cause == Outside {
		return &dropped.Outside
	}
	if readErr != nil {
		return &dropped.Damaged
	}
	for _, b := range e.Blobs {
		if staged := im.blobs[b.name()]; staged == nil {
			return &dropped.Unfinished
		} else if staged.content != b {
			return &dropped.Damaged
		}
	}
	if valid != nil && !valid(ref.Kind, e) {
		return &dropped.Invalid
	}
	if im.store.hasWhole(ref) {
		return &im.report.Present
	}
	return nil
}

func (im *importer) adopt(b Blob) error {
	staged := im.blobs[b.name()]
	if staged.adopted {
		return im.store.writeError(im.store.claim(b))
	}
	staged.adopted = true
	im.report.Blobs++
	return im.store.adopt(im.blobPath(b), b)
}

func (s *Store) hasWhole(ref Ref) bool {
	e, _, err := readEntry(ref, s.entryPath(ref))
	for _, b := range e.Blobs {
		if s.CheckBlob(b) != nil {
			return false
		}
	}
	return err == nil
}
