//go:build static

package replay

import "errors"

type library struct {
	describe func(code int32) string
	err      error
}

func openLibrary(name string) (*library, error) {
	return nil, errors.New("this kdev is statically linked and cannot open " + name + "; build it without the tag \"static\"")
}

func (*library) invoke(string, ...uintptr) uintptr { return 0 }
