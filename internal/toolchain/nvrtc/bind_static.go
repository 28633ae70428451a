//go:build static

package nvrtc

import "errors"

func (*api) bind(library string) error {
	return errors.New("this kdev is statically linked and cannot open " + library + "; build it without the tag \"static\"")
}
