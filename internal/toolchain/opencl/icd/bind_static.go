//go:build static

package icd

import "errors"

func (d *Device) bind(library string) error {
	return errors.New("this kdev is statically linked and cannot open " + library + "; build it without the tag \"static\"")
}
