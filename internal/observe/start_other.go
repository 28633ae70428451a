//go:build !linux || !(amd64 || arm64)

package observe

import "syscall"

// Start always fails with ErrUnavailable here.
func Start(string, []string, *syscall.ProcAttr, Options) (*Process, error) {
	return nil, ErrUnavailable
}
