package cache

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"strconv"

	"github.com/klauspost/compress/zstd"
)

// An export is a zstd-compressed tar: the version, each entry after its blobs, then an end mark.
const (
	versionMember = "kdev-export"
	endMember     = "end"
)

// ExportReport counts what an export holds.
type ExportReport struct {
	Entries int   `json:"entries"`
	Blobs   int   `json:"blobs"`
	Size    int64 `json:"size"`    // Before compression.
	Skipped int   `json:"skipped"` // Damaged or unfinished entries.
}

type exporter struct {
	store   *Store
	archive *tar.Writer
	written map[Blob]bool
	report  ExportReport
}

// Export writes the complete, verified entries that keep accepts. A nil keep accepts all.
func (s *Store) Export(w io.Writer, keep func(Kind, Entry) bool) (ExportReport, error) {
	files, err := s.listEntries(everyKind)
	if err != nil {
		return ExportReport{}, err
	}
	packed, err := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1))
	if err != nil {
		return ExportReport{}, err
	}
	x := exporter{store: s, archive: tar.NewWriter(packed), written: map[Blob]bool{}}
	if err := x.addBytes(versionMember, []byte(strconv.Itoa(Format)+"\n")); err != nil {
		return x.report, err
	}
	for _, f := range files {
		// A block ends before each entry, so that a cut loses none of the earlier ones.
		if err := packed.Flush(); err != nil {
			return x.report, err
		}
		if err := x.addEntry(f, keep); err != nil {
			return x.report, err
		}
	}
	if err := x.addBytes(endMember, nil); err != nil {
		return x.report, err
	}
	if err := x.archive.Close(); err != nil {
		return x.report, err
	}
	return x.report, packed.Close()
}

func (x *exporter) addEntry(f entryFile, keep func(Kind, Entry) bool) error {
	e, _, err := readEntry(f.ref, f.path)
	if errors.Is(err, ErrNotFound) || err == nil && keep != nil && !keep(f.ref.Kind, e) {
		return nil
	}
	if err != nil || !x.complete(e) {
		x.report.Skipped++
		return nil
	}
	for _, b := range e.Blobs {
		if err := x.addBlob(b); errors.Is(err, ErrNotFound) {
			x.report.Skipped++ // Evicted since it was checked.
			return nil
		} else if err != nil {
			return err
		}
	}
	raw := encodeEntry(f.ref, e)
	x.report.Entries++
	x.report.Size += int64(len(raw))
	return x.addBytes(string(entriesArea)+"/"+string(f.ref.Kind)+"/"+f.ref.Key.String(), raw)
}

func (x *exporter) complete(e Entry) bool {
	for _, b := range e.Blobs {
		if !x.written[b] && x.store.CheckBlob(b) != nil {
			return false
		}
	}
	return true
}

func (x *exporter) addBlob(b Blob) error {
	if x.written[b] {
		return nil
	}
	f, err := os.Open(x.store.Path(b))
	if err != nil {
		return readError(x.store.Path(b), err)
	}
	defer func() { _ = f.Close() }()
	x.written[b] = true
	x.report.Blobs++
	x.report.Size += b.Size
	return x.add(string(blobsArea)+"/"+b.name(), b.Size, f)
}

func (x *exporter) addBytes(name string, data []byte) error {
	return x.add(name, int64(len(data)), bytes.NewReader(data))
}

func (x *exporter) add(name string, size int64, content io.Reader) error {
	if err := x.archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: fileMode}); err != nil {
		return err
	}
	_, err := io.CopyN(x.archive, content, size)
	return err
}

// Replaceable reports whether writing an export to path would lose nothing but an earlier export.
func Replaceable(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return err != nil || info.Mode().IsRegular()
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	packed, err := zstd.NewReader(file)
	if err != nil {
		return false
	}
	defer packed.Close()
	first, err := tar.NewReader(packed).Next()
	return err == nil && first.Name == versionMember
}
