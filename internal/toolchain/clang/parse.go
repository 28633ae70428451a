package clang

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// parser gathers what the arguments of one command say.
type parser struct {
	job   *toolchain.Job
	hipcc bool

	expanded                                []string // all arguments, with response files read
	dropped                                 int      // how many are left out of Job.Args, or name inputs
	forced                                  string   // the language after -x
	output, depfile                         string
	triple, processor                       string
	compileOnly, wantsDepfile, notCompiling bool
}

// parse understands a command of Clang, or of hipcc on AMD, which takes the same options and a few more.
func parse(family toolchain.Family, cmd toolchain.Command, hipcc bool) (*toolchain.Job, error) {
	job := toolchain.NewJob(family, cmd)
	job.KeyOn(toolchain.SearchVariables()...)
	p := parser{job: job, hipcc: hipcc}
	if err := p.read(cmd.Args[1:], 0); err != nil {
		return nil, err
	}
	if hipcc {
		if err := p.readEnv(); err != nil {
			return nil, err
		}
	}
	if p.notCompiling || job.Source == "" {
		return nil, toolchain.ErrNotKernel
	}
	job.Search = toolchain.SearchOf(cmd, p.expanded)
	if job.Language == lang.OpenCL && p.triple != portableTriple && p.triple != "spir" && !strings.HasPrefix(p.triple, portableTriple+"-") {
		job.Targets = []string{cmp.Or(p.processor, p.triple, "host")}
	}
	slices.Sort(job.Targets)
	job.Targets = slices.Compact(job.Targets)
	job.Native = job.Native || hipcc && len(job.Targets) == 0
	p.placeOutputs()
	return job, nil
}

// scan reads the flags that a default command is given.
func scan(cmd toolchain.Command, flags []string) *parser {
	p := &parser{job: &toolchain.Job{Command: cmd}}
	_ = p.read(flags, 0) // Parse reports a bad option file.
	return p
}

// readEnv notes the flags that hipcc takes from the environment. They stay there.
func (p *parser) readEnv() error {
	job := p.job
	args, dropped := len(job.Args), p.dropped
	err := p.read(toolchain.SplitOptions(job.Getenv("HIPCC_COMPILE_FLAGS_APPEND")), 0)
	if p.dropped != dropped {
		job.Bypass = "the environment asks for more than the output"
	}
	job.Args = job.Args[:args]
	if list := job.Getenv("HCC_AMDGPU_TARGET"); list != "" && len(job.Targets) == 0 {
		job.Targets = strings.Split(list, ",")
	}
	return err
}

func (p *parser) read(args []string, depth int) error {
	for len(args) > 0 {
		words := args[:1]
		if takesValue(args[0]) && len(args) > 1 {
			words = args[:2]
		}
		args = args[len(words):]
		if name, ok := strings.CutPrefix(words[0], "@"); ok {
			if err := p.readFile(name, depth); err != nil {
				return err
			}
			continue
		}
		p.expanded = append(p.expanded, words...)
		if p.note(words) {
			p.job.Args = append(p.job.Args, words...)
		} else {
			p.dropped++
		}
	}
	return nil
}

// readFile leaves a response file in place where it can: hipcc treats the words in one differently.
func (p *parser) readFile(name string, depth int) error {
	args, dropped, source := len(p.job.Args), p.dropped, p.job.Source
	words, err := p.job.ReadOptions(name, depth)
	if err != nil {
		return err
	}
	if err := p.read(words, depth+1); err != nil {
		return err
	}
	if p.dropped == dropped && p.job.Source == source {
		p.job.Args = append(p.job.Args[:args], "@"+name)
	}
	return nil
}

func takesValue(arg string) bool {
	switch arg {
	case "-o", "--output", "-x", "-I", "-D", "-U", "-L", "-l", "-B", "-F", "-MF", "-MT", "-MQ", "-MJ", "-include", "-imacros",
		"-include-pch", "-isystem", "-iquote", "-idirafter", "-isysroot", "-iprefix", "-iwithprefix", "-iwithprefixbefore",
		"-iwithsysroot", "-isystem-after", "--include", "--include-directory", "--define-macro", "-gcc-toolchain",
		"-cxx-isystem", "-ivfsoverlay", "--sysroot", "-target", "-arch", "-mllvm", "-resource-dir",
		"--config", "--param", "--serialize-diagnostics", "-z", "-rpath", "-working-directory":
		return true
	}
	return strings.HasPrefix(arg, "-X") && !strings.Contains(arg, "=")
}

// note takes in one option with its value, and reports whether it can change the result.
func (p *parser) note(words []string) bool {
	arg, job := words[0], p.job
	value := func(flag string) string {
		if len(words) > 1 {
			return words[1]
		}
		return strings.TrimPrefix(strings.TrimPrefix(arg, flag), "=")
	}
	switch {
	case !strings.HasPrefix(arg, "-"):
		return p.noteInput(arg)
	case arg == "--output" || strings.HasPrefix(arg, "--output="):
		p.output = value("--output")
		return false
	case strings.HasPrefix(arg, "-o") && !toolchain.HasPrefix(arg, "-obj", "-offload"):
		p.output = value("-o")
		return false
	case strings.HasPrefix(arg, "-MF"):
		p.depfile = value("-MF")
		return false
	case arg == "-MD" || arg == "-MMD" || arg == "-MP" || toolchain.HasPrefix(arg, "-MT", "-MQ"):
		p.wantsDepfile = p.wantsDepfile || arg == "-MD" || arg == "-MMD"
		job.DepArgs = append(job.DepArgs, words...)
		return false
	case toolchain.AsksForReport(arg) || arg == "-working-directory":
		job.Bypass = arg + " asks for more than the output"
		return false
	case arg == "-" || arg == "-E" || arg == "-M" || arg == "-MM" || arg == "-###" || arg == "-fsyntax-only" ||
		arg == "--version" || arg == "--help" || toolchain.HasPrefix(arg, "-print-", "--print-", "-dump"):
		p.notCompiling = true
	case arg == "-c" || arg == "--compile" || arg == "-S" || arg == "--genco" ||
		arg == "--cuda-device-only" || arg == "--offload-device-only":
		p.compileOnly = true
	case strings.HasPrefix(arg, "-x"):
		p.forced = value("-x")
	case arg == "-target" || strings.HasPrefix(arg, "--target="):
		p.triple = value("--target")
	case toolchain.HasPrefix(arg, "-mcpu=", "-march="):
		_, p.processor, _ = strings.Cut(arg, "=")
	case arg == "-fgpu-rdc" || arg == "-fcuda-rdc" || arg == "-fno-gpu-rdc" || arg == "-fno-cuda-rdc":
		job.Relocatable = !strings.HasPrefix(arg, "-fno-")
	case slices.ContainsFunc(words, toolchain.HidesIncludes):
		job.Uncacheable = strings.Join(words, " ") + " hides which headers are read"
	}
	job.Targets = append(job.Targets, targetsOf(arg)...)
	job.Native = job.Native || strings.HasSuffix(arg, "=native")
	return true
}

func targetsOf(arg string) []string {
	switch flag, list, _ := strings.Cut(arg, "="); flag {
	case "--offload-arch", "--amdgpu-target", "--cuda-gpu-arch":
		return strings.Split(list, ",")
	}
	return nil
}

const severalInputs = "it has several inputs"

func (p *parser) noteInput(arg string) bool {
	job := p.job
	language := p.languageOf(arg)
	switch {
	case language == "":
		job.Bypass = cmp.Or(job.Bypass, severalInputs)
		return false
	case job.Source != "":
		job.Bypass, job.Others = cmp.Or(job.Bypass, severalInputs), append(job.Others, arg)
		return false
	}
	job.Source, job.Language = job.Command.Abs(arg), language
	return true
}

// languageOf is "" for an input that is no kernel source.
func (p *parser) languageOf(input string) lang.Language {
	ext := filepath.Ext(input)
	switch {
	case ext == ".o" || ext == ".a" || ext == ".so":
		return ""
	case p.forced == "hip":
		return lang.HIP
	case p.forced == "cuda":
		return lang.CUDA
	case p.forced == "cl" || p.forced == "clcpp":
		return lang.OpenCL
	case p.forced != "" && p.forced != "none":
		return ""
	case ext == ".hip":
		return lang.HIP
	case ext == ".cl" || ext == ".clcpp":
		return lang.OpenCL
	case p.hipcc && (ext == ".cu" || ext == ".cuh" || isCXX(input)) && p.job.Getenv("HIP_COMPILE_CXX_AS_HIP") != "0":
		return lang.HIP
	case ext == ".cu":
		return lang.CUDA
	}
	return ""
}

func isCXX(input string) bool {
	return slices.Contains([]string{".cpp", ".cc", ".cxx", ".C"}, filepath.Ext(input)) && !strings.HasPrefix(input, "-")
}

func (p *parser) placeOutputs() {
	job := p.job
	switch {
	case !p.compileOnly:
		// Plain Clang links a program for a GPU only if it sees a source for one.
		job.Separable = p.hipcc && (job.Bypass == "" || job.Bypass == severalInputs) && p.forced == "" && !p.wantsDepfile && !job.Relocatable
		job.Linked = job.Command.Abs(cmp.Or(p.output, "a.out"))
		job.Bypass, p.output = "it also links", ""
		job.Args = append(slices.DeleteFunc(job.Args, func(arg string) bool {
			return len(arg) > 2 && toolchain.HasPrefix(arg, "-l", "-L", "-Wl,", "-shared", "--hip-link")
		}), "-c")
	case p.output == "-":
		job.Bypass = "it writes to standard output"
	case p.output == "" && (!slices.Contains(job.Args, "-c") || slices.Contains(job.Args, "-S") || slices.Contains(job.Args, "--genco")),
		p.output == "" && slices.ContainsFunc(job.Args, func(arg string) bool { return strings.HasSuffix(arg, "-only") || arg == "-emit-llvm" }):
		job.Bypass = "the compiler names its outputs"
	}
	job.SetOutput(cmp.Or(p.output, filesys.Stem(job.Source)+".o"))
	job.SetDepfile(p.wantsDepfile, p.depfile)
}
