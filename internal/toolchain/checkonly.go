package toolchain

// CheckOnly reports whether programs compile this source themselves at run time, so that the
// artifact shows errors and changes but is not what they load.
func (j *Job) CheckOnly() bool { return j.Language == OpenCL && len(j.Targets) == 0 }
