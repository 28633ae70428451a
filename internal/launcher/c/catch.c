// Preloaded into each process under `kdev run`. If the process is a GPU compiler, or another cache in front of one, it becomes
// `kdev cc PROGRAM ARG...` before any of the program's code has run. In any other process it compares
// one name, and returns. It replaces no function, and needs no header and no library of its own.
//
// The build defines PATTERNS: a list of program names, where * is any text and # is a version.
// CACHES lists the names of the other caches.

extern unsigned long getauxval(unsigned long type) __attribute__((weak));
extern int execve(const char *path, char *const argv[], char *const envp[]) __attribute__((weak));
extern const char *gnu_get_libc_version(void) __attribute__((weak));

enum { AT_EXECFN = 31 };

static const char *const patterns[] = {PATTERNS, 0}, *const caches[] = {CACHES, 0};

static int matches(const char *pattern, const char *name) {
	if (*pattern == '*')
		return matches(pattern + 1, name) || (*name && matches(pattern, name + 1));
	if (*pattern == '#')
		return ((*name >= '0' && *name <= '9') || *name == '.') && (matches(pattern + 1, name + 1) || matches(pattern, name + 1));
	return *pattern == *name && (!*name || matches(pattern + 1, name + 1));
}

// after returns what follows prefix in text, or 0 if text does not start with it.
static char *after(char *text, const char *prefix) {
	for (; *prefix; text++, prefix++)
		if (*text != *prefix)
			return 0;
	return text;
}

static int same(char *a, const char *b) { return (a = after(a, b)) && !*a; }

static char *base_name(char *path) {
	for (char *c = path; *c; c++)
		if (*c == '/')
			path = c + 1;
	return path;
}

static int is_one_of(const char *const *list, char *path) {
	while (*list && !matches(*list, base_name(path)))
		list++;
	return *list != 0;
}

// own_arguments returns the index of the program's first argument. A script's come after its interpreter,
// perhaps an option of that, and its own path. It is 0 for a program that was started under another
// name: compilers act on that name, which the launcher would lose.
static int own_arguments(int argc, char **argv, char *program) {
	if (argc > 0 && same(base_name(argv[0]), base_name(program)))
		return 1;
	for (int i = 1; i <= 2 && i < argc; i++)
		if (same(argv[i], program))
			return i + 1;
	return 0;
}

__attribute__((constructor)) static void catch_compiler(int argc, char **argv, char **envp) {
	if (!gnu_get_libc_version || !getauxval || !execve) // Only glibc gives a constructor these arguments.
		return;
	char *program = (char *)getauxval(AT_EXECFN), *kdev = 0;
	if (!program || !(is_one_of(patterns, program) || (argc > 1 && is_one_of(caches, program) && is_one_of(patterns, argv[1]))))
		return;
	for (char **entry = envp; *entry && !kdev; entry++)
		kdev = after(*entry, "KDEV_CATCH=");
	int first = own_arguments(argc, argv, program);
	if (!kdev || !first)
		return;

	// A path with no slash is a file of the current folder, which the launcher would look for on PATH.
	static char local[260] = "./";
	if (base_name(program) == program) {
		for (int i = 0; i < 256 && program[i]; i++)
			local[i + 2] = program[i];
		program = local;
	}
	char *args[argc + 4];
	int count = 0;
	args[count++] = kdev;
	args[count++] = "cc";
	args[count++] = program;
	while (first <= argc)
		args[count++] = argv[first++];
	execve(kdev, args, envp); // If kdev is gone, the compiler goes on as it is.
}

// AddressSanitizer would refuse to start behind any preloaded library, for fear that it replaces malloc.
const char *__asan_default_options(void) { return "verify_asan_link_order=0"; }
