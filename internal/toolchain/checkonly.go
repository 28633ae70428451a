package toolchain

import "github.com/kdev-tools/kdev/internal/lang"

// CheckOnly reports whether programs compile this source themselves at run time, so that the
// artifact shows errors and changes but is not what they load.
func (j *Job) CheckOnly() bool { return j.Language == lang.OpenCL && len(j.Targets) == 0 }
