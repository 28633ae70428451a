// Package compdb reads a compile_commands.json.
package compdb

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kdev-tools/kdev/internal/toolchain"
)

// FileName is what build systems call the file.
const FileName = "compile_commands.json"

// maxSize holds some 100,000 long commands.
const maxSize = 256 << 20

// Entry is one entry of a compile_commands.json, in either form.
type Entry struct {
	Directory string   `json:"directory"`
	File      string   `json:"file"`
	Command   string   `json:"command"`
	Arguments []string `json:"arguments"`
	Output    string   `json:"output"`
}

// Compile returns the entry's compile, and the folder that it runs in. After an error, the words only tell what it compiles.
func (e Entry) Compile(databaseDir string) (cmd toolchain.Command, err error) {
	cmd = toolchain.Command{Dir: toolchain.Command{Dir: databaseDir}.Abs(e.Directory), Args: e.Arguments}
	if len(cmd.Args) == 0 {
		var dir string
		cmd.Args, dir, err = splitCommand(e.Command)
		cmd.Dir = cmd.Abs(dir)
	} else if end := slices.Index(cmd.Args, "&&"); end >= 0 {
		cmd.Args = cmd.Args[:end]
	}
	return cmd, err
}

// Read returns the entries of a database. It reports a fault with its line, or with line 0 if it has none.
func Read(path string) (entries []Entry, line int, err error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxSize {
		return nil, 0, fmt.Errorf("it is larger than %d MiB", maxSize>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, 0, err
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return nil, 0, err
	}
	err = json.Unmarshal(data, &entries)
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	} else if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset, err = wrong.Offset, fmt.Errorf("a compile database has no %s here", wrong.Value)
	}
	if err != nil {
		return nil, 1 + bytes.Count(data[:min(int(offset), len(data))], []byte("\n")), err
	}
	return entries, 0, nil
}
