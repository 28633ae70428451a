//go:build static

package driver

import "errors"

func (d *Driver) bind() error {
	return errors.New("this kdev is statically linked and cannot open " + library + "; build it without the tag \"static\"")
}
