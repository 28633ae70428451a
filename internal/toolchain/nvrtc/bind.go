//go:build !static

package nvrtc

import "github.com/ebitengine/purego"

// bind fills each function in from the library. All but LTOIR and OptiXIR have been there since CUDA 11.2.
func (a *api) bind(library string) error {
	// NVRTC asks the loader for these by name, and would otherwise get those of any toolkit on its path.
	for _, path := range builtins(library) {
		if _, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL); err != nil {
			return err
		}
	}
	lib, err := purego.Dlopen(library, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return err
	}
	purego.RegisterLibFunc(&a.version, lib, "nvrtcVersion")
	purego.RegisterLibFunc(&a.create, lib, "nvrtcCreateProgram")
	purego.RegisterLibFunc(&a.compile, lib, "nvrtcCompileProgram")
	purego.RegisterLibFunc(&a.destroy, lib, "nvrtcDestroyProgram")
	purego.RegisterLibFunc(&a.errorText, lib, "nvrtcGetErrorString")
	for name, part := range map[string]*product{"ProgramLog": &a.log, "CUBIN": &a.cubin, "PTX": &a.ptx, "LTOIR": &a.lto, "OptiXIR": &a.optix} {
		if _, err := purego.Dlsym(lib, "nvrtcGet"+name); err != nil {
			continue
		}
		purego.RegisterLibFunc(&part.size, lib, "nvrtcGet"+name+"Size")
		purego.RegisterLibFunc(&part.get, lib, "nvrtcGet"+name)
	}
	return nil
}
