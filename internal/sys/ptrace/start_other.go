//go:build !linux || !(amd64 || arm64)

package ptrace

import "syscall"

// Start always fails with ErrUnavailable here.
func Start(string, []string, *syscall.ProcAttr, Options) (*Process, error) {
	return nil, ErrUnavailable
}
