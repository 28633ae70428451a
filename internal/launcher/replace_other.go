//go:build !linux

package launcher

import "os"

func replace(from, to string) error { return os.Rename(from, to) }
