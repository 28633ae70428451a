package project

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
)

// A command is ordinary if all that it can run is the user's own: a known compiler from their PATH.
// A checkout can make a compiler run something else in three ways, and each has a shape:
//
//   - It names a file or folder. That is ordinary only for an option known to read it as data.
//   - It names an installed program or toolkit. That is ordinary only for the user's own compilers.
//   - It holds shell syntax, which nvcc and hipcc hand to a shell.
//
// So an unknown option that takes a path needs consent, and one that takes a number or a word does not.
var (
	// dataOption takes a value that is never run or loaded as code, after = or as the next word.
	dataOption = regexp.MustCompile(`^--?(I|D|U|L|l|o|x|e|S|MF|MT|MQ|MJ|include|imacros|isystem|iquote|idirafter|isystem-after|` +
		`include-path|include-directory|system-include|pre-include|library-path|define-macro|undefine-macro|output|output-file|` +
		`odir|output-directory|keep-dir|dependency-output|dependency-target-name|depfile|serialize-diagnostics|rpath|` +
		`f(file|debug|macro|coverage)-(prefix-map|compilation-dir)|frandom-seed|(hip|rocm)-device-lib(-path)?|` +
		`Rpass[\w-]*|arch|gpu-architecture|code|gpu-code|gencode|generate-code|default-stream|cudart|Werror|fshader-stage|f?entry-point)$`)
	// quotedOption is a dataOption whose value the drivers are known to quote.
	quotedOption = regexp.MustCompile(`^-(I|D|U|isystem|include)$`)
	// joinedDataOption also takes its value with nothing in between.
	joinedDataOption = regexp.MustCompile(`^-(I|D|U|L|isystem|iquote|idirafter)`)
	// toolOption names a program, a plugin, or a place that tells the compiler of one.
	toolOption = regexp.MustCompile(`^-B|^--?(load|run|config|prefix|ccc-|cc1|ccbin|arbin|ldir|sysroot)|` +
		`plugin|wrapper|specs|tool|mapper|distributor|bindir|binary$|-(path|dir|directory)$`)
	// toolkitOption is a toolOption that ordinary builds give, for the user's own host compiler or toolkit.
	toolkitOption = regexp.MustCompile(`^--?(ccbin|compiler-bindir|(cuda|rocm|hip)-path|gcc-toolchain)$`)
	hostCompiler  = regexp.MustCompile(`(^|-)(gcc|g\+\+|cc|c\+\+|clang|clang\+\+|nvc\+\+|icpx)(-[\d.]+)?$`)
	// forwardingOption hands its value to another tool as options.
	forwardingOption = regexp.MustCompile(`^(-X[\w-]+|-mllvm|--?(compiler|linker|archive|ptxas|nvlink)-options)(=|$)|^-W[pal],`)
	optionFileOption = regexp.MustCompile(`^--?(optf|options-file)$`)
	// inertVariable cannot name a program. The launchers that obey CCACHE_ are not run.
	inertVariable = regexp.MustCompile(`^(S?CCACHE_\w+|LANG|LC_\w+|HIP_PLATFORM|SOURCE_DATE_EPOCH|CPATH|C(PLUS)?_INCLUDE_PATH)=`)
)

// shellSyntax is what a shell acts on outside quotes, but for blanks and quotes themselves.
const shellSyntax = "$`;&|<>()\\*?[]{}\n"

// word is an option or a value, as the tool that reads it gets it.
type word struct {
	text      string
	arg       string // the argument that it came from
	forwarded bool   // nvcc puts it in a shell line without quotes
}

// splitForwarded takes apart the values of -Xcompiler and its like.
func splitForwarded(args []string) (words []word) {
	forwarding := false
	for _, arg := range args {
		prefix := forwardingOption.FindString(arg)
		if prefix == "" && !forwarding {
			words = append(words, word{text: arg, arg: arg})
			continue
		}
		forwarding = prefix == arg
		unquoted := strings.NewReplacer(`"`, "", `'`, "").Replace(arg[len(prefix):])
		for text := range strings.FieldsFuncSeq(unquoted, func(c rune) bool { return strings.ContainsRune(", \t", c) }) {
			if inner := forwardingOption.FindString(text); inner != text {
				words = append(words, word{text: text[len(inner):], arg: arg, forwarded: true})
			}
		}
	}
	return words
}

// unusualArgs returns those of a job's arguments, or of its option files, that are not ordinary.
func (l *loader) unusualArgs(job *toolchain.Job, args []string) (unusual []string) {
	words := splitForwarded(args)
	for _, path := range job.OptionFiles {
		text, _ := os.ReadFile(path) // Parse has just read it.
		// The empty word keeps an option at the end of one list from taking its value from the next.
		words = slices.Concat(words, []word{{}}, splitForwarded(toolchain.SplitOptions(strings.TrimPrefix(string(text), "\ufeff"))))
	}
	for len(words) > 0 {
		count, ordinary := l.judgeOption(job, words)
		for _, w := range words[:count] {
			if !ordinary || runsShell(w.text) || w.forwarded && strings.ContainsAny(w.text, shellSyntax) {
				unusual = append(unusual, w.arg)
			}
		}
		words = words[count:]
	}
	return slices.Compact(unusual)
}

// judgeOption judges the option or file name that words start with, and returns how many words it has.
func (l *loader) judgeOption(job *toolchain.Job, words []word) (count int, ordinary bool) {
	cmd, text := job.Command, words[0].text
	isOptionFile := func(name string) bool { return slices.Contains(job.OptionFiles, cmd.Abs(name)) }
	if name, found := strings.CutPrefix(text, "@"); found {
		return 1, isOptionFile(name) && !words[0].forwarded
	}
	if !strings.HasPrefix(text, "-") {
		isSource := cmd.Abs(text) == job.Source || slices.Contains(job.Others, text)
		return 1, isSource && staysQuoted(text) || isPlainValue(cmd, text)
	}
	name, value, joined := strings.Cut(text, "=")
	count = 1
	if !joined && len(words) > 1 && !strings.HasPrefix(words[1].text, "-") && !strings.HasPrefix(words[1].text, "@") {
		count, value = 2, words[1].text
	}
	switch {
	case optionFileOption.MatchString(name):
		return count, !slices.ContainsFunc(strings.Split(value, ","), func(name string) bool { return !isOptionFile(name) })
	case dataOption.MatchString(name):
		return count, staysQuoted(value) && (quotedOption.MatchString(name) || staysOneWord(strings.ReplaceAll(value, l.Root, "")))
	case joinedDataOption.MatchString(text):
		return 1, staysQuoted(text[len(joinedDataOption.FindString(text)):])
	case toolkitOption.MatchString(name):
		return count, l.isOwnToolkit(cmd, value)
	case toolOption.MatchString(name) && !strings.HasPrefix(name, "-W"):
		if count == 1 && !joined && len(words) > 1 { // Its value may look like an option.
			count = 2
		}
		return count, false
	}
	// A word that follows is judged by itself, as it may be the source.
	return 1, isPlainValue(cmd, text)
}

// runsShell reports whether a shell would expand part of an argument even inside double quotes.
func runsShell(arg string) bool {
	return strings.Contains(arg, "`") || strings.Contains(arg, "$(") || strings.Contains(arg, "${") || strings.Contains(arg, "$[")
}

// staysQuoted reports whether a value stays one inert word inside the double quotes that a driver gives it.
// Quotes in the value may end those, so then it must hold nothing that a shell or a compiler would act on.
func staysQuoted(value string) bool {
	namesOptionFile := strings.Contains(","+strings.TrimLeft(value, `="`), ",@") || strings.Contains(value, `"@`)
	if namesOptionFile || strings.HasSuffix(value, `\`) || strings.Count(value, `"`)%2 != 0 {
		return false
	}
	isArchive := slices.Contains([]string{".a", ".o", ".lo"}, filepath.Ext(value)) // hipcc unpacks one with a shell line.
	return !strings.Contains(value, `"`) && !isArchive || staysOneWord(value)
}

// staysOneWord reports whether a value starts no command, redirection or option even where nothing quotes it.
func staysOneWord(value string) bool {
	return !strings.ContainsAny(value, "$;&|<>\n") && !hiddenOption().MatchString(value)
}

var hiddenOption = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\s["'\\]*[-@*?[{]`) })

// isPlainValue reports whether a word is neither shell syntax nor a path, and holds none after = or a comma.
func isPlainValue(cmd toolchain.Command, text string) bool {
	if strings.ContainsAny(text, shellSyntax+"/@\"' \t") {
		return false
	}
	return !slices.ContainsFunc(strings.FieldsFunc(text, func(c rune) bool { return c == '=' || c == ',' }), func(part string) bool {
		return part[0] != '-' && filesys.Exists(cmd.Abs(part))
	})
}

// ownFolders returns the absolute folders of the user's PATH. A relative one leads into the checkout.
func (l *loader) ownFolders() []string {
	return slices.DeleteFunc(filepath.SplitList(l.getenv("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
}

// sameOwn reports whether path is the user's own file or folder. A link in the tree is not, wherever it leads today.
func (l *loader) sameOwn(path, own string) bool {
	if path == filepath.Clean(own) {
		return true
	}
	return !filesys.Within(path, l.Root) && !strings.Contains(path, "/../") && !strings.HasPrefix(path, "/proc/") &&
		(l.realFile(path) == l.realFile(own) || l.realFile(path) == filesys.Real(own))
}

// isOwnProgram reports whether an absolute path is a program in a folder of the user's PATH.
func (l *loader) isOwnProgram(path string) bool {
	own, known := l.ownPrograms[path]
	if !known {
		own = slices.ContainsFunc(l.ownFolders(), func(dir string) bool {
			return filesys.IsFile(filepath.Join(dir, filepath.Base(path))) && l.sameOwn(path, filepath.Join(dir, filepath.Base(path)))
		})
		l.ownPrograms[path] = own
	}
	return own
}

// isOwnToolkit reports whether a value names a host compiler on the user's PATH, a folder of that PATH, or the one above it.
func (l *loader) isOwnToolkit(cmd toolchain.Command, value string) bool {
	path := cmd.Abs(value)
	if hostCompiler.MatchString(filepath.Base(value)) && !filesys.IsFolder(path) {
		return isPlainValue(cmd, value) || l.isOwnProgram(path)
	}
	return filepath.IsAbs(value) && slices.ContainsFunc(l.ownFolders(), func(dir string) bool {
		return l.sameOwn(path, dir) || l.sameOwn(filepath.Join(path, "bin"), dir)
	})
}

// unusualVariables returns what a command adds to the user's environment, if it could lead to a program.
func (l *loader) unusualVariables(cmd toolchain.Command) []string {
	return slices.DeleteFunc(slices.Clone(cmd.Env[min(len(l.Env), len(cmd.Env)):]), func(setting string) bool {
		name, value, _ := strings.Cut(setting, "=")
		return value == l.getenv(name) || inertVariable.MatchString(setting) && !strings.ContainsAny(value, shellSyntax)
	})
}

// shadowingPrograms returns the programs that a relative folder of PATH, such as ".", puts within a
// compiler's reach when it runs in dir: compilers, and those with the name of one of the user's own.
func (l *loader) shadowingPrograms(dir string) []string {
	found, known := l.shadows[dir]
	if known {
		return found
	}
	for _, folder := range filepath.SplitList(l.getenv("PATH")) {
		if filepath.IsAbs(folder) {
			continue
		}
		folder = filepath.Join(dir, folder)
		l.watch.folder(folder)
		l.watch.searched[folder] = true
		entries, _ := os.ReadDir(folder) // It need not exist.
		for _, entry := range entries {
			name := entry.Name()
			_, isCompiler := families.Of(name)
			shadows := func(own string) bool { return filesys.IsFile(filepath.Join(own, name)) }
			if isProgram(filepath.Join(folder, name)) && (isCompiler || hostCompiler.MatchString(name) || slices.ContainsFunc(l.ownFolders(), shadows)) {
				found = append(found, l.relative(filepath.Join(folder, name)))
			}
		}
	}
	l.shadows[dir] = found
	return found
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}
