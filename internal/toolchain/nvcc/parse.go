package nvcc

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// parser gathers what the options of one command say.
type parser struct {
	job    *toolchain.Job
	search toolchain.SearchBuilder

	kept                       []option // those that go into Job.Args
	dropped                    []string // the names of the others
	host                       []string // what -Xcompiler passes on
	mode, output, odir         string
	depfile                    string
	arch                       string
	codes                      []string
	forced                     string // the language after -x
	wantsDepfile, notCompiling bool
}

// Parse implements toolchain.Family.
func (f Family) Parse(cmd toolchain.Command) (*toolchain.Job, error) {
	job := toolchain.NewJob(f, cmd)
	job.KeyOn(toolchain.SearchVariables()...)
	p := parser{job: job, search: toolchain.SearchBuilder{Command: cmd}}
	if err := p.read(cmd.Args[1:], 0); err != nil {
		return nil, err
	}
	if err := p.readEnv(); err != nil {
		return nil, err
	}
	p.takeArgs()
	if p.notCompiling || job.Source == "" {
		return nil, toolchain.ErrNotKernel
	}
	p.search.AddAll(p.host)
	job.Language, job.Search, job.Targets = lang.CUDA, p.search.Search(), p.targets()
	job.Native = job.Native || p.arch == "native"
	p.placeOutputs()
	p.noteShellUse()
	return job, nil
}

func (p *parser) read(args []string, depth int) error {
	for len(args) > 0 {
		opt := nextOption(args)
		args = args[len(opt.words):]
		switch {
		case opt.name == "-optf":
			if err := p.readFiles(opt, depth); err != nil {
				return err
			}
		case p.note(opt):
			p.kept = append(p.kept, opt)
		default:
			if slices.Contains(p.dropped, opt.name) { // nvcc may warn of that, and would not see it.
				p.job.Bypass = opt.name + " is given twice"
			}
			p.dropped = append(p.dropped, opt.name)
		}
	}
	return nil
}

// readFiles leaves an option file for nvcc to read where it can, since only nvcc knows its own quoting.
func (p *parser) readFiles(opt option, depth int) error {
	kept, dropped := len(p.kept), len(p.dropped)
	for _, name := range splitList(opt.value) {
		words, err := p.job.ReadOptions(name, depth)
		if err == nil {
			err = p.read(words, depth+1)
		}
		if err != nil {
			return err
		}
	}
	if len(p.dropped) == dropped && !slices.ContainsFunc(p.kept[kept:], func(o option) bool { return o.name == "" }) {
		p.kept = append(p.kept[:kept], opt)
	}
	return nil
}

// readEnv notes the flags that nvcc takes from the environment. They stay there.
func (p *parser) readEnv() error {
	kept, dropped := len(p.kept), p.dropped
	err := p.read(toolchain.SplitOptions(p.job.Getenv("NVCC_PREPEND_FLAGS")+" "+p.job.Getenv("NVCC_APPEND_FLAGS")), 0)
	if slices.ContainsFunc(p.dropped[len(dropped):], func(name string) bool { return !onlySchedules(name) }) {
		p.job.Bypass = "the environment names extra outputs"
	}
	p.kept = p.kept[:kept]
	return err
}

// onlySchedules tells the options that only say how nvcc runs its steps.
func onlySchedules(name string) bool {
	return name == "-t" || name == "-objtemp" || name == "-jobserver"
}

// note takes in one option, and reports whether it can change the result.
func (p *parser) note(opt option) bool {
	if onlySchedules(opt.name) {
		return false
	}
	switch opt.name {
	case "-o":
		p.output = opt.value
		return false
	case "-odir":
		p.odir = opt.value
		return false
	case "-MF":
		p.depfile = opt.value
		return false
	case "-MD", "-MMD", "-MP":
		p.wantsDepfile = p.wantsDepfile || opt.name != "-MP"
		p.job.DepArgs = append(p.job.DepArgs, opt.name)
		return false
	case "-MT":
		p.job.DepArgs = append(p.job.DepArgs, opt.name, opt.value)
		return false
	case "-keep", "-save-temps", "-keep-dir", "-time", "-fdevice-time-trace", "-v":
		p.job.Bypass = opt.name + " asks for more than the output"
		return false
	case "-link", "-lib", "-run":
		p.job.Bypass = "it also links"
		return false
	case "-E", "-M", "-MM", "-dlink", "-cuda", "-dryrun", "-V", "-h", "-clean", "-code-ls", "-arch-ls":
		p.notCompiling = true
	case "-c", "-dc", "-dw", "-cubin", "-ptx", "-fatbin", "-optix-ir", "-ltoir":
		if p.mode != "" && opt.name != "-c" && p.mode != "-c" && p.mode != opt.name {
			p.job.Bypass = "it names two phases"
		}
		p.mode = opt.name
		p.job.Relocatable = p.job.Relocatable || opt.name == "-dc"
	case "-rdc":
		p.job.Relocatable = opt.value == "true"
	case "-x":
		p.forced = opt.value
	case "-arch":
		p.arch = opt.value
	case "-code":
		p.addCodes(opt.value)
	case "-gencode":
		_, codes, _ := strings.Cut(opt.value, "code=")
		p.addCodes(codes)
	case "-I", "-isystem", "-include", "-D", "-U":
		for _, item := range splitList(opt.value) {
			if opt.name != "-D" {
				item = strings.Trim(item, `"`)
			}
			p.search.Add(opt.name, item)
		}
	case "-Xcompiler":
		words := toolchain.SplitOptions(strings.Join(splitList(opt.value), " "))
		p.host = append(p.host, words...)
		return p.noteHost(words)
	default:
		return p.noteHost(opt.words[:1]) // It may be forwarded to the host compiler.
	}
	return true
}

func (p *parser) noteHost(words []string) bool {
	for _, word := range words {
		switch {
		case toolchain.AsksForReport(word) || word == "-MD" || word == "-MMD":
			p.job.Bypass = word + " asks for more than the output"
			if len(words) == 1 {
				return false
			}
		case toolchain.HidesIncludes(word):
			p.job.Uncacheable = word + " hides which headers are read"
		case strings.HasSuffix(word, "=native"):
			p.job.Native = true
		}
	}
	return true
}

func (p *parser) addCodes(list string) {
	p.codes = append(p.codes, strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(`[],"\`, r) })...)
}

// targets lists the real architectures, or the virtual ones where there is no other.
func (p *parser) targets() []string {
	codes := slices.Clone(p.codes)
	if p.arch != "" {
		codes = append(codes, p.arch)
	}
	virtual := func(code string) bool { return strings.HasPrefix(code, "compute_") }
	if real := lists.Without(codes, virtual); len(real) > 0 {
		codes = real
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}

// takeArgs picks the source among the inputs, and fills Job.Args.
func (p *parser) takeArgs() {
	job := p.job
	separable := job.Bypass == "" && p.forced == "" && !p.wantsDepfile && p.odir == ""
	for _, opt := range p.kept {
		ext := filepath.Ext(opt.value)
		binary := ext == ".o" || ext == ".a" || ext == ".so"
		switch {
		case p.mode == "" && slices.Contains([]string{"-run-args", "-shared", "-l", "-L", "-Xlinker", "-Xnvlink"}, opt.name):
		case opt.name != "":
			job.Args = append(job.Args, opt.words...)
		case binary || cmp.Or(p.forced, strings.TrimPrefix(ext, ".")) != "cu":
			job.Bypass = "it has several inputs"
		case job.Source != "":
			job.Bypass, job.Others = "it has several inputs", append(job.Others, opt.value)
		default:
			job.Source, job.Args = job.Command.Abs(opt.value), append(job.Args, opt.value)
		}
	}
	if p.mode == "" {
		job.Bypass, job.Args = "it also links", append(job.Args, "-c")
		job.Linked, job.Separable = job.Command.Abs(cmp.Or(p.output, "a.out")), separable
		p.output, p.mode = "", "-c"
	}
}

func (p *parser) placeOutputs() {
	job := p.job
	ext := "." + strings.ReplaceAll(p.mode[1:], "-", "")
	if p.mode == "-c" || p.mode == "-dc" || p.mode == "-dw" {
		ext = ".o"
	}
	job.SetOutput(cmp.Or(p.output, filesys.Stem(job.Source)+ext))
	if p.odir != "" {
		job.Bypass = cmp.Or(job.Bypass, "-odir moves its outputs")
	}
	if p.output == "" { // nvcc then names an object in the depfile, whatever it writes.
		job.DepArgs = append([]string{"-MT", filesys.Stem(job.Source) + ".o"}, job.DepArgs...)
	}
	job.SetDepfile(p.wantsDepfile, p.depfile)
}

// noteShellUse covers nvcc's habit of passing arguments through a shell.
func (p *parser) noteShellUse() {
	for _, word := range slices.Concat(p.job.Args, p.job.Env, p.job.Search.Defines) {
		if strings.Contains(word, "`") || strings.Contains(word, "$(") {
			p.job.Uncacheable = "nvcc runs a shell command in its arguments"
		}
		os.Expand(word, func(name string) string {
			p.job.KeyOn(name)
			return ""
		})
	}
}
