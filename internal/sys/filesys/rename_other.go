//go:build !linux

package filesys

import "os"

func rename(from, to string) error { return os.Rename(from, to) }
