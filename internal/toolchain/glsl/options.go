package glsl

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// compiler tells the two programs apart where they differ.
type compiler uint8

const (
	glslc compiler = iota
	glslang
)

// options is what a command line says. Paths are as it spells them.
type options struct {
	compiler compiler
	cmd      toolchain.Command
	rest     []string // not yet read
	args     []string // as Job.Args

	sources         []string
	output, depfile string
	depArgs         []string
	folders         []string
	macros          []string // "-DNAME=VALUE" and "-UNAME", in order
	target, stage   string
	hlsl            bool
	generates       bool // it writes SPIR-V to a file
	debug           bool // the output holds lines or source text
	unknown         string
}

func (o *options) next() (arg string) {
	if len(o.rest) > 0 {
		arg, o.rest = o.rest[0], o.rest[1:]
	}
	return arg
}

// keep reads the next argument into Args.
func (o *options) keep() string {
	o.args = append(o.args, o.next())
	return o.args[len(o.args)-1]
}

// keepList reads the stages, names and numbers that follow a binding option.
func (o *options) keepList() {
	for len(o.rest) > 0 && !strings.HasPrefix(o.rest[0], "-") && !strings.ContainsAny(o.rest[0], "./") {
		o.keep()
	}
}

// value returns what is joined to flag, or else the next argument.
func (o *options) value(arg, flag string, next func() string) string {
	if arg == flag {
		return next()
	}
	return arg[len(flag):]
}

func (o *options) addSource(arg string) {
	if o.sources = append(o.sources, arg); len(o.sources) > 1 {
		o.args = o.args[:len(o.args)-1]
	}
}

func (o *options) finish(family toolchain.Family) (*toolchain.Job, error) {
	if !o.generates || len(o.sources) == 0 || o.sources[0] == "-" || o.output == "-" || filepath.Ext(o.sources[0]) == ".spvasm" {
		return nil, toolchain.ErrNotKernel
	}
	job := toolchain.NewJob(family, o.cmd)
	job.Source, job.Others, job.Args = o.cmd.Abs(o.sources[0]), o.sources[1:], o.args
	job.SetOutput(o.output)
	job.Targets = []string{cmp.Or(o.target, "vulkan1.0")}
	job.Language = lang.GLSL
	if o.hlsl || filepath.Ext(job.Source) == ".hlsl" {
		job.Language = lang.HLSL
	}
	job.DepArgs = o.depArgs
	if o.depfile != "" {
		job.Depfile = o.cmd.Abs(o.depfile)
	}
	for _, folder := range o.folders {
		job.Search.Angle = append(job.Search.Angle, toolchain.Folder{Path: o.cmd.Abs(folder), Flag: "-I" + folder})
	}
	job.Search.Defines = toolchain.SearchOf(toolchain.Command{}, o.macros).Defines
	switch {
	case len(job.Others) > 0:
		job.Bypass = "it compiles several sources"
	case o.depfile == "-" || o.depfile == "" && len(o.depArgs) > 0:
		job.Bypass = "its depfile options name no file"
	}
	if o.unknown != "" {
		job.Uncacheable = "kdev does not know the option " + o.unknown
	}
	return job, nil
}

func parseGLSLC(cmd toolchain.Command) *options {
	o := &options{compiler: glslc, cmd: cmd, rest: cmd.Args[1:], generates: true}
	ending, depfile := "", ""
	for len(o.rest) > 0 {
		switch arg := o.next(); {
		case strings.HasPrefix(arg, "-o"):
			o.output = o.value(arg, "-o", o.next)
		case arg == "-MD":
			o.depArgs = append(o.depArgs, arg)
		case arg == "-MT":
			o.depArgs = append(o.depArgs, arg, o.next())
		case arg == "-MF":
			depfile = o.next()
		case arg == "-S":
			ending, o.args = ".spvasm", append(o.args, arg)
		case arg == "-c":
			ending, o.args = cmp.Or(ending, ".spv"), append(o.args, arg)
		default:
			o.args = append(o.args, arg)
			o.readGLSLC(arg)
		}
	}
	if o.output == "" && ending != "" && len(o.sources) > 0 {
		name := filepath.Base(o.sources[0])
		if !slices.Contains([]string{".vert", ".frag", ".tesc", ".tese", ".geom", ".comp"}, filepath.Ext(name)) {
			name = filesys.Stem(name)
		}
		o.output = name + ending
	}
	o.output = cmp.Or(o.output, "a.spv")
	if slices.Contains(o.depArgs, "-MD") {
		o.depfile = cmp.Or(depfile, o.output+".d")
	} else if depfile != "" {
		o.generates = false // glslc refuses it.
	}
	return o
}

func (o *options) readGLSLC(arg string) {
	switch {
	case arg == "-" || !strings.HasPrefix(arg, "-"):
		o.addSource(arg)
	case slices.Contains([]string{"-E", "-M", "-MM", "-h", "--help", "--version", "--show-limits"}, arg):
		o.generates = false
	case strings.HasPrefix(arg, "-I"):
		o.folders = append(o.folders, o.value(arg, "-I", o.keep))
	case strings.HasPrefix(arg, "-D"):
		o.macros = append(o.macros, arg)
	case strings.HasPrefix(arg, "-x"):
		o.hlsl = o.value(arg, "-x", o.keep) == "hlsl"
	case strings.HasPrefix(arg, "-flimit-file"):
		o.value(arg, "-flimit-file", o.keep)
	case strings.HasPrefix(arg, "--target-env="):
		o.target = strings.TrimPrefix(arg, "--target-env=")
	case strings.HasSuffix(arg, "-binding-base") || arg == "-fresource-set-binding":
		o.keepList()
	case arg == "-g":
		o.debug = true
	case !toolchain.HasPrefix(arg, "-f", "-O", "-std=", "-mfmt=", "--target-spv=", "-w", "-Werror"):
		o.unknown = arg
	}
}

func parseGlslang(cmd toolchain.Command) *options {
	o := &options{compiler: glslang, cmd: cmd, rest: cmd.Args[1:]}
	informs := false
	for len(o.rest) > 0 {
		switch arg := o.next(); arg {
		case "-o":
			o.output = o.next()
		case "--depfile":
			o.depfile, o.depArgs = o.next(), []string{arg}
		case "-E", "-c", "-h", "-v", "--version", "--help", "-dumpversion", "-dumpfullversion", "--stdin":
			informs = true
		default:
			o.args = append(o.args, arg)
			o.readGlslang(arg)
		}
	}
	if o.output == "" && len(o.sources) > 0 {
		o.output = cmp.Or(o.stage, lang.ShaderStage(o.sources[0])) + ".spv"
	}
	o.generates = o.generates && !informs
	return o
}

func (o *options) readGlslang(arg string) {
	switch arg {
	case "-D":
		o.hlsl = true
	case "--D", "--define-macro":
		o.macros = append(o.macros, "-D"+o.keep())
	case "--U", "--undef-macro":
		o.macros = append(o.macros, "-U"+o.keep())
	case "-S":
		o.stage = o.keep()
	case "--target-env":
		if env := o.keep(); !strings.HasPrefix(env, "spirv") {
			o.target, o.generates = env, true
		}
	case "--client":
		o.generates = true
		if strings.HasPrefix(o.keep(), "opengl") {
			o.target = "opengl"
		}
	case "-e", "--entry-point", "--source-entrypoint", "--sep", "--variable-name", "--vn", "--glsl-version", "--uniform-base":
		o.keep()
	case "--rsb", "--sbs", "--sacb", "--sdub", "--sib", "--ssb", "--sbb", "--stb", "--suavb", "--sub", "--scb", "--resource-set-binding":
		o.keepList()
	case "-g", "-gV", "-gVS", "-i":
		o.debug = true
	case "-C", "-H", "-R", "-Od", "-Os", "-d", "-g0", "-l", "-q", "-r", "-s", "-t", "-w", "-x", "--amb", "--aml", "--fua", "--iy",
		"--ku", "--nsf", "--quiet", "--invert-y", "--nan-clamp", "--enhanced-msgs", "--keep-uncalled", "--no-storage-format",
		"--relaxed-errors", "--suppress-warnings", "--flatten-uniform-arrays", "--spirv-val", "--no-link", "--error-column":
		o.generates = o.generates || arg == "-H"
	default:
		o.readJoined(arg)
	}
}

// readJoined reads glslangValidator's options that are known by how they start.
func (o *options) readJoined(arg string) {
	switch {
	case filepath.Ext(arg) == ".conf" && arg[0] != '-':
	case !strings.HasPrefix(arg, "-"):
		o.addSource(arg)
	case toolchain.HasPrefix(arg, "-D", "-U"):
		o.macros = append(o.macros, arg)
	case strings.HasPrefix(arg, "-I"):
		o.folders = append(o.folders, arg[len("-I"):])
	case strings.HasPrefix(arg, "-V"):
		o.generates = true
	case strings.HasPrefix(arg, "-G"):
		o.generates, o.target = true, "opengl"
	case toolchain.HasPrefix(arg, "--shift-", "--set-"):
		o.keepList()
	case !toolchain.HasPrefix(arg, "--auto-", "--hlsl-", "--reflect-", "-fhlsl", "-u"):
		o.unknown = arg
	}
}
