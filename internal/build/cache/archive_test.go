package cache

import (
	"archive/tar"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/kdev-tools/kdev/internal/sys/digest"
)

func exportOf(t *testing.T, names string) []byte {
	t.Helper()
	s := newStore(t)
	buildAll(t, s, names)
	var out bytes.Buffer
	must(s.Export(&out, nil))
	return out.Bytes()
}

type member struct {
	name string
	data []byte
	link string
}

func archiveOf(t *testing.T, version string, members ...member) *bytes.Buffer {
	t.Helper()
	var out bytes.Buffer
	packed := must(zstd.NewWriter(&out))
	archive := tar.NewWriter(packed)
	members = append([]member{{name: versionMember, data: []byte(version)}}, members...)
	for _, m := range append(members, member{name: endMember}) {
		header := tar.Header{Name: m.name, Size: int64(len(m.data)), Linkname: m.link}
		if m.link != "" {
			header.Typeflag = tar.TypeSymlink
		}
		check(t, archive.WriteHeader(&header))
		must(archive.Write(m.data))
	}
	check(t, errors.Join(archive.Close(), packed.Close()))
	return &out
}

func TestAnExportHoldsFinishedResultsOnly(t *testing.T) {
	from := newStore(t)
	shared := build(t, from, "a")
	check(t, from.Put(Result, keyOf("b"), Entry{Blobs: []Blob{shared}}))
	check(t, os.Remove(from.Path(build(t, from, "c"))))
	overwrite(t, from.Path(build(t, from, "d")), artifact("other"))
	overwrite(t, from.entryPath(resultRef("e")), []byte("cut"))
	check(t, from.Put(Memo, Key{}, Entry{}))
	must(from.PutBlob(artifact("in progress"), ""))

	var archive bytes.Buffer
	exported := must(from.Export(&archive, func(kind Kind, _ Entry) bool { return kind != Memo }))
	exported.Size = 0
	equal(t, "export", exported, ExportReport{Entries: 2, Blobs: 1, Skipped: 3})

	to := newStore(t)
	equal(t, "import", must(to.Import(bytes.NewReader(archive.Bytes()), nil)), ImportReport{Entries: 2, Blobs: 1})
	equal(t, "results", whole(to), "ab")
	equal(t, "second import", must(to.Import(bytes.NewReader(archive.Bytes()), nil)), ImportReport{Present: 2})
	overwrite(t, to.Path(shared), nil)
	must(to.Import(&archive, nil))
	equal(t, "results after mending", whole(to), "ab")
	equal(t, "size after GC", must(to.GC(0)).Size, 0)
}

func TestImportDropsAndCountsBadEntries(t *testing.T) {
	blobOf := func(name string) Blob {
		return Blob{Sum: digest.Of(artifact(name)), Size: int64(len(artifact(name))), Ext: ".cubin"}
	}
	blob := func(name string) member { return member{name: "blobs/" + blobOf(name).name(), data: artifact(name)} }
	entry := func(name string, blobs ...Blob) member {
		return member{name: "entries/result/" + keyOf(name).String(), data: encodeEntry(resultRef(name), Entry{Data: []byte(name), Blobs: blobs})}
	}
	escaping, missized := blobOf("a"), blobOf("a")
	escaping.Ext = "./../../../../escape"
	missized.Size++
	s := newStore(t)
	outside := filepath.Join(filepath.Dir(s.Dir()), "escape")

	report := must(s.Import(archiveOf(t, "1",
		entry("a", blobOf("a")), blob("a"),
		entry("b", blobOf("b")),
		member{name: blob("c").name, data: artifact("other")}, entry("c", blobOf("c")),
		member{name: entry("d").name, data: entry("a").data},
		entry("e", missized),
		entry("f", escaping),
		member{name: blob("g").name, link: outside}, entry("g", blobOf("g")),
		member{name: "../../../../escape"}, member{name: outside}, member{name: "entries/../" + keyOf("h").String()},
		blob("i"), entry("i", blobOf("i")),
		blob("unused"),
	), func(_ Kind, e Entry) bool { return string(e.Data) != "i" }))

	equal(t, "report", report, ImportReport{Entries: 1, Blobs: 1, Dropped: Dropped{Unfinished: 2, Damaged: 3, Outside: 5, Invalid: 1}})
	equal(t, "results", whole(s), "a")
	equal(t, "size", must(s.Stats()).Size, resultSize)
	equal(t, "files beside the cache", len(must(os.ReadDir(filepath.Dir(s.Dir())))), 1)
	equal(t, "scratch folders left", len(s.names(scratchArea)), 0)
}

func TestATruncatedExportKeepsWhatWasWhole(t *testing.T) {
	archive := exportOf(t, "abcd")
	for quarter := range 4 {
		s := newStore(t)
		report := must(s.Import(bytes.NewReader(archive[:len(archive)*(2*quarter+1)/8]), nil))
		equal(t, "report", report, ImportReport{Entries: quarter, Blobs: quarter, Truncated: true})
		equal(t, "whole results", len(whole(s)), quarter)
	}
}

func TestAnAlteredExportNeverPassesUnnoticed(t *testing.T) {
	archive := exportOf(t, "ab")
	for i := 0; i < len(archive); i += 199 {
		altered := bytes.Clone(archive)
		altered[i] ^= 0x10
		s := newStore(t)
		report, err := s.Import(bytes.NewReader(altered), nil)
		if err == nil && !report.Truncated && report.Dropped.Total() == 0 && whole(s) != "ab" {
			t.Fatalf("flip at %d: %+v", i, report)
		}
		equal(t, "whole results", len(whole(s)), report.Entries)
	}
}

func TestImportRefusesOtherFiles(t *testing.T) {
	s := newStore(t)
	for _, other := range []*bytes.Buffer{new(bytes.Buffer), bytes.NewBufferString("notes"), archiveOf(t, "one")} {
		_, err := s.Import(other, nil)
		equal(t, "error", err, ErrNotExport)
	}
	_, err := s.Import(archiveOf(t, "2\n"), nil)
	if newer, ok := errors.AsType[*NewerFormatError](err); !ok || newer.Found != 2 {
		t.Fatalf("got %v", err)
	}
}
