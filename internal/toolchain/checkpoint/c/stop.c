// Preloaded into a compiler, this stops it when it has read all of the file that KDEV_CHECKPOINT names.
// For each byte on standard input, a socket, it then forks, and the fork goes on with what has since been added to the file.
// It answers on the same socket: once when it has stopped, and at the start and the end of each fork.
#include <dlfcn.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

// The same as reply in process.go.
struct reply {
    int64_t pid, code, signal, peak_bytes;
};

static bool forked;
// Each stream reads this at an offset of its own, as the descriptor's would be shared with every fork.
static int input = -1;

static void answer(struct reply reply) {
    if (write(STDIN_FILENO, &reply, sizeof reply) != sizeof reply) _exit(1);
}

// Returns only in a fork.
static void stop(void) {
    answer((struct reply){.pid = getpid()});
    pid_t child = 0;
    for (char order; read(STDIN_FILENO, &order, 1) == 1;) {
        // Until now kdev could signal the last fork, so its id had to stay taken.
        if (child > 0) waitpid(child, NULL, 0);
        child = fork();
        if (child == 0) {
            forked = true;
            if (dup2(input, STDIN_FILENO) < 0) abort(); // kdev must see the socket close when the parent ends.
            return;
        }
        if (child < 0) break;
        answer((struct reply){.pid = child});
        siginfo_t info = {0};
        struct rusage usage = {0};
        if (syscall(SYS_waitid, P_PID, child, &info, WEXITED | WNOWAIT, &usage) != 0) break;
        bool exited = info.si_code == CLD_EXITED;
        answer((struct reply){child, exited ? info.si_status : 0, exited ? 0 : info.si_status, usage.ru_maxrss * 1024});
    }
    _exit(1);
}

static ssize_t read_input(void *cookie, char *buffer, size_t size) {
    off64_t *offset = cookie;
    ssize_t n = pread(input, buffer, size, *offset);
    if (n == 0 && !forked) {
        stop();
        n = pread(input, buffer, size, *offset);
    }
    if (n > 0) *offset += n;
    return n;
}

static int seek_input(void *cookie, off64_t *to, int whence) {
    off64_t *offset = cookie, from = whence == SEEK_CUR ? *offset : 0;
    if (whence == SEEK_END) {
        struct stat status;
        if (!forked) stop(); // The end is not known before.
        if (fstat(input, &status) != 0) return -1;
        from = status.st_size;
    }
    if (from + *to < 0) return -1;
    *to = *offset = from + *to;
    return 0;
}

static int close_input(void *cookie) {
    free(cookie);
    return 0;
}

static FILE *open_file(const char *function, const char *path, const char *mode) {
    const char *stop_at = getenv("KDEV_CHECKPOINT");
    if (forked || !stop_at || strcmp(path, stop_at) != 0 || mode[0] != 'r' || strchr(mode, '+')) {
        FILE *(*next)(const char *, const char *) = dlsym(RTLD_NEXT, function);
        return next(path, mode);
    }
    if (input < 0) input = open(path, O_RDONLY | O_CLOEXEC);
    off64_t *offset = calloc(1, sizeof *offset);
    FILE *stream = input < 0 || !offset ? NULL : fopencookie(offset, "r", (cookie_io_functions_t){read_input, NULL, seek_input, close_input});
    if (!stream) abort();
    __fsetlocking(stream, FSETLOCKING_BYCALLER); // Such a stream would lock for each character, even with one thread.
    return stream;
}

FILE *fopen(const char *path, const char *mode) { return open_file("fopen", path, mode); }

FILE *fopen64(const char *path, const char *mode) { return open_file("fopen64", path, mode); }
