// Package config reads kdev.toml. Paths and globs are kept as written, relative to the file's folder.
//
// The library checks the syntax, but its decoder keeps no lines. So tree.go makes a tree that has them, sections.go
// lists the keys, and values.go reads each kind of value. The first fault is reported, with its line and remedy.
package config

import (
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/lang"
)

// FileName is the name of the file at a project's root.
const FileName = "kdev.toml"

// Version is the newest format that this kdev reads.
const Version = 1

const (
	// maxFileSize holds some 50,000 kernel entries; anything larger is not a config.
	maxFileSize = 8 << 20
	// MaxVariants bounds one matrix. The largest real shader has about 800 variants.
	MaxVariants = 10_000
	// defaultMaxBackground keeps a save of a hub header to minutes of work, not hours.
	defaultMaxBackground = 64
	// defaultTimeout is past the slowest real kernels, which take over ten minutes.
	defaultTimeout = 30 * time.Minute
)

// Config is a checked kdev.toml.
type Config struct {
	Path          string // "" for Default
	Arch          []string
	Import        []string // globs; nil: find the databases; empty: import none
	ImportLine    int
	Exclude       Globs
	Focus         []string // paths and globs; nil: all kernels
	FocusLine     int
	Flags         Flags
	FlagsLine     int
	TrustLine     int // of the trust key, which grants nothing; 0 if there is none
	MaxBackground int
	Jobs          int           // 0: not set
	Timeout       time.Duration // for one compile
	Editor        string        // "": not set
	CacheSize     int64         // bytes; 0: not set
	Kernels       []Kernel
	Generators    []Generator
	Bundles       []Bundle
	Remote        Remote
}

// Flags are the flags of every command that kdev writes, by language. Those under "" are for all languages.
type Flags map[lang.Language][]string

// For returns the flags of one language.
func (f Flags) For(language lang.Language) []string { return slices.Concat(f[""], f[language]) }

// Kernel is one [[kernel]] entry.
type Kernel struct {
	Line     int
	Src      Globs
	Flags    []string // nil: not given
	Cmd      []string // nil: not given
	Compiler string
	Matrix   Matrix
	Deps     []string
	Publish  string
	Loads    []string
	Covers   []string

	// Function names a Triton kernel in Src. Args are NAME=VALUE, and Python is the interpreter, or "".
	Function, Python string
	Args             []string

	// The lines of the keys whose faults show only once the sources are known.
	SrcLine, CompilerLine, PublishLine int
}

// Generator is one [[generate]] entry. Its strings have no placeholders.
type Generator struct {
	Line    int
	Cmd     []string
	Inputs  Globs
	Outputs Globs
	Run     bool
}

// Bundle is one [[bundle]] entry. Its strings have no placeholders.
type Bundle struct {
	Line     int
	Name     string
	Parts    []Part
	Flags    []string
	Compiler string
	Publish  string // where the joined source goes
}

// Part is one kernel source of a bundle.
type Part struct {
	Line    int
	Src     string
	Helpers []string
	Subst   map[string]string
}

// Remote is the [remote] table.
type Remote struct {
	Cache    string // an http or https URL
	ReadOnly bool
	Exec     []string
	Jobs     int // 0: not set

	CacheLine, ExecLine int
}

// Error is a fault in the file. Its message ends with the remedy.
type Error struct {
	File    string
	Line    int // 0: the file as a whole
	Message string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Message
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
}

// Errorf describes a fault at a line of the file.
func (c *Config) Errorf(line int, format string, args ...any) *Error {
	return &Error{File: c.Path, Line: line, Message: fmt.Sprintf(format, args...)}
}

// Default returns the settings of a project with no file.
func Default() *Config {
	return &Config{MaxBackground: defaultMaxBackground, Timeout: defaultTimeout}
}

// Load reads and checks the file at path. A missing file gives an error that is fs.ErrNotExist;
// a fault in its content gives an *Error.
func Load(path string) (*Config, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileSize {
		return nil, &Error{File: path, Message: fmt.Sprintf(
			"the file is larger than %d MiB; name kernels with globs and a matrix", maxFileSize>>20)}
	}
	return Parse(path, data)
}

// Parse is Load for content that is already in memory.
func Parse(path string, data []byte) (*Config, error) {
	d := &decoder{config: Default()}
	d.config.Path = path
	if root := d.parse(data); d.err == nil {
		d.top(root)
	}
	if d.err != nil {
		return nil, d.err
	}
	if _, err := d.config.OrderGenerators((*Generator).Feeds); err != nil {
		return nil, err
	}
	return d.config, nil
}
