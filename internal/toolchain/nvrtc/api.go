package nvrtc

import (
	"bytes"
	"fmt"

	"github.com/kdev-tools/kdev/internal/sys/dynlib"
)

// status is an nvrtcResult.
type status int32

// api is the opened library.
type api struct {
	version         func(major, minor *int32) status
	create          func(program *uintptr, source, name string, headers int32, texts, names uintptr) status
	compile         func(program uintptr, count int32, options []*byte) status
	destroy         func(program *uintptr) status
	errorText       func(status) string
	log, cubin, ptx product
	lto, optix      product // unbound in a library that is too old for them
}

// product is something that a compile leaves in a program.
type product struct {
	size func(program uintptr, size *uintptr) status
	get  func(program uintptr, into []byte) status
}

// bind fills each function in from the library. All but LTOIR and OptiXIR have been there since CUDA 11.2.
func (a *api) bind(library string) error {
	// NVRTC asks the loader for these by name, and would otherwise get those of any toolkit on its path.
	for _, path := range builtins(library) {
		if _, err := dynlib.Open(path); err != nil {
			return err
		}
	}
	lib, err := dynlib.Open(library)
	if err != nil {
		return err
	}
	dynlib.Bind(lib, &a.version, "nvrtcVersion")
	dynlib.Bind(lib, &a.create, "nvrtcCreateProgram")
	dynlib.Bind(lib, &a.compile, "nvrtcCompileProgram")
	dynlib.Bind(lib, &a.destroy, "nvrtcDestroyProgram")
	dynlib.Bind(lib, &a.errorText, "nvrtcGetErrorString")
	for name, part := range map[string]*product{"ProgramLog": &a.log, "CUBIN": &a.cubin, "PTX": &a.ptx, "LTOIR": &a.lto, "OptiXIR": &a.optix} {
		if lib.Find("nvrtcGet"+name) == 0 {
			continue
		}
		dynlib.Bind(lib, &part.size, "nvrtcGet"+name+"Size")
		dynlib.Bind(lib, &part.get, "nvrtcGet"+name)
	}
	return lib.Err()
}

func (p product) of(program uintptr) []byte {
	var size uintptr
	if p.size == nil || p.size(program, &size) != 0 || size == 0 {
		return nil
	}
	data := make([]byte, size)
	if p.get(program, data) != 0 {
		return nil
	}
	return data
}

func (p product) text(program uintptr) []byte { return bytes.TrimRight(p.of(program), "\x00") }

// output is the product that the options asked for.
func (a *api) output(program uintptr) []byte {
	for _, p := range []product{a.cubin, a.lto, a.optix} {
		if data := p.of(program); len(data) > 0 {
			return data
		}
	}
	return a.ptx.text(program)
}

func (a *api) answer(req request) reply {
	// Since 12.9, NVRTC starts the GPU driver to keep a cache of its own.
	var major, minor int32
	a.version(&major, &minor)
	if major > 12 || major == 12 && minor >= 9 {
		req.Options = append(req.Options, "--no-cache")
	}
	options := make([]*byte, len(req.Options))
	for i, option := range req.Options {
		options[i] = &append([]byte(option), 0)[0]
	}
	var program uintptr
	result := a.create(&program, string(req.Source), req.Name, 0, 0, 0)
	if result == 0 {
		defer a.destroy(&program)
		result = a.compile(program, int32(len(options)), options)
	}
	r := reply{OK: result == 0, Log: a.log.text(program)}
	switch {
	case r.OK:
		if r.Output = a.output(program); len(r.Output) == 0 {
			r.OK, r.Log = false, append(r.Log, "nvrtc: error: these flags give no cubin, PTX, LTO IR or OptiX IR; remove the flag that stops the compile early\n"...)
		}
	case len(r.Log) == 0:
		r.Log = fmt.Appendf(nil, "nvrtc: error: %s\n", a.errorText(result))
	}
	return r
}
