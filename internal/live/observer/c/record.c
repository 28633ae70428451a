/* The folder of this process, its table of counters, and its log of events. */
#include "observer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

_Static_assert(sizeof(struct slot) == 64 && offsetof(struct table, slots) == 64, "package journal reads this layout");

enum { PATH_ROOM = 4096 + 256 };

pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
struct table *_Atomic table;
struct settings settings;

static char run[2048], root[4096], own_name[64];
static _Atomic bool tried;
static int table_fd = -1;
static ino_t table_inode;

/* The program may clear its environment before it first uses the GPU. */
__attribute__((constructor)) static void read_environment(void) {
	const char *folder = secure_getenv("KDEV_OBSERVE"), *project = getenv("KDEV_ROOT"), *limit = getenv("KDEV_OBSERVE_CAPTURE");
	if (run[0] || !folder || strlen(folder) >= sizeof run) return;
	strcpy(run, folder);
	if (project && strlen(project) < sizeof root) strcpy(root, project);
	settings.live = getenv("KDEV_OBSERVE_LIVE") != NULL;
	for (; limit && *limit >= '0' && *limit <= '9'; limit++) settings.capture_limit = settings.capture_limit * 10 + (uint64_t)(*limit - '0');
}

const char *record_name(void) { return own_name; }

static char *path_of(char *path, const char *name) {
	snprintf(path, PATH_ROOM, "%s/%s/%s", run, own_name, name);
	return path;
}

bool is_installed(const char *path) {
	size_t size = strlen(root);
	if (strstr(path, "/site-packages/") || strstr(path, "/dist-packages/")) return true;
	if (size && !strncmp(path, root, size) && path[size] == '/') return false;
	return !strncmp(path, "/usr/", 5) || !strncmp(path, "/opt/", 5) || !strncmp(path, "/lib", 4) || strstr(path, "/targets/");
}

/* Writing past RLIMIT_FSIZE would kill the program. */
static bool may_grow(int fd, size_t size) {
	struct rlimit limit;
	struct stat file;
	if (getrlimit(RLIMIT_FSIZE, &limit) || fstat(fd, &file)) return false;
	return limit.rlim_cur == RLIM_INFINITY || (rlim_t)file.st_size + size + 65536 <= limit.rlim_cur;
}

static bool put(const char *name, int flags, const char *data, size_t size) {
	char path[PATH_ROOM];
	int saved = errno, fd = open(path_of(path, name), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | flags, 0600);
	bool good = fd >= 0 && may_grow(fd, size);
	while (good && size) {
		ssize_t done = write(fd, data, size);
		if (done < 0 && errno == EINTR) continue;
		if ((good = done > 0)) data += done, size -= (size_t)done;
	}
	if (fd >= 0 && close(fd)) good = false;
	errno = saved;
	return good;
}

void remove_file(const char *name) {
	char path[PATH_ROOM];
	unlink(path_of(path, name));
}

bool write_file(const char *name, const void *data, size_t size) {
	bool good = put(name, O_TRUNC, data, size);
	if (!good) remove_file(name);
	return good;
}

bool append_file(const char *name, const void *data, size_t size) { return put(name, O_APPEND, data, size); }

static bool is_private(const struct stat *file) { return file->st_uid == geteuid() && !(file->st_mode & 077); }

static char *read_all(int fd, size_t *size) {
	char *text = NULL;
	for (size_t room = *size = 0;;) {
		if (*size + 1 >= room) {
			char *larger = realloc(text, room = room * 2 + 4096);
			if (!larger) break;
			text = larger;
		}
		ssize_t done = read(fd, text + *size, room - *size - 1);
		if (done == 0) {
			text[*size] = 0;
			return text;
		}
		if (done < 0 && errno != EINTR) break;
		if (done > 0) *size += (size_t)done;
	}
	free(text);
	return NULL;
}

char *read_path(const char *path, size_t *size) {
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0) return NULL;
	char *text = read_all(fd, size);
	close(fd);
	return text;
}

/* Code comes only from files that nobody else can have written. */
char *read_file(const char *name) {
	char path[PATH_ROOM];
	struct stat file;
	size_t size;
	int fd = open(path_of(path, name), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	if (fd < 0) return NULL;
	char *text = !fstat(fd, &file) && S_ISREG(file.st_mode) && is_private(&file) ? read_all(fd, &size) : NULL;
	close(fd);
	return text;
}

static bool kdev_is_running(void) {
	char path[PATH_ROOM];
	snprintf(path, sizeof path, "%s/lock", run);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0) return false;
	bool held = flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;
	close(fd);
	return held;
}

char *await_file(const char *name) {
	enum { PAUSE_NS = 500000, MAX_PAUSES = 60000 }; /* half a minute, for kdev to read a large project */
	char *text = NULL;
	for (int i = 0; i < MAX_PAUSES && !(text = read_file(name)) && kdev_is_running(); i++) {
		nanosleep(&(struct timespec){0, PAUSE_NS}, NULL);
	}
	return text;
}

static long long now(void) {
	struct timespec time;
	clock_gettime(CLOCK_REALTIME, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

void event_add(struct event *e, const char *format, ...) {
	while (!e->broken) {
		va_list args;
		va_start(args, format);
		int size = vsnprintf(e->text ? e->text + e->size : NULL, e->room - e->size, format, args);
		va_end(args);
		if (size >= 0 && (size_t)size < e->room - e->size) {
			e->size += (size_t)size;
			return;
		}
		char *larger = size < 0 ? NULL : realloc(e->text, e->room = 2 * e->room + (size_t)size + 256);
		if (larger) e->text = larger;
		else e->broken = true;
	}
}

struct event event_begin(const char *kind) {
	struct event e = {0};
	event_add(&e, "{\"event\":\"%s\",\"time\":%lld", kind, now());
	return e;
}

void event_string(struct event *e, const char *text, size_t size) {
	event_add(e, "\"");
	for (size_t i = 0, plain; i < size; i += plain + 1) {
		for (plain = 0; i + plain < size && (unsigned char)text[i + plain] >= ' ' && !strchr("\"\\", text[i + plain]);) plain++;
		event_add(e, "%.*s", (int)plain, text + i);
		if (i + plain < size) event_add(e, "\\u%04x", (unsigned)text[i + plain]);
	}
	event_add(e, "\"");
}

void event_text(struct event *e, const char *key, const char *text) {
	event_add(e, ",\"%s\":", key);
	event_string(e, text, text ? strlen(text) : 0);
}

void event_hex(struct event *e, const void *data, size_t size) {
	event_add(e, "\"");
	for (size_t i = 0; i < size; i++) event_add(e, "%02x", ((const unsigned char *)data)[i]);
	event_add(e, "\"");
}

void event_shape(struct event *e, const struct shape *s) {
	event_add(e, ",\"shape\":{\"grid\":[%u,%u,%u],\"block\":[%u,%u,%u],\"shared\":%u}", s->grid[0], s->grid[1], s->grid[2], s->block[0],
	          s->block[1], s->block[2], s->shared);
}

void event_folder(struct event *e) {
	char folder[4096];
	event_text(e, "dir", getcwd(folder, sizeof folder));
}

void event_send(struct event *e) {
	event_add(e, "}\n");
	if ((e->broken || !append_file("log", e->text, e->size)) && table) table->lost = 1;
	free(e->text);
}

static void before_fork(void) { pthread_mutex_lock(&lock); }

static void after_fork(void) { pthread_mutex_unlock(&lock); }

/* The child gets a record of its own, if it goes on to use the GPU. */
static void after_fork_in_child(void) {
	struct stat file;
	if (table) munmap(table, sizeof *table);
	if (table_fd >= 0 && !fstat(table_fd, &file) && file.st_ino == table_inode) close(table_fd);
	table = NULL;
	table_fd = -1, tried = false;
	pthread_mutex_unlock(&lock);
}

/* The lock on the table says that the process runs. Its blocks are allocated now, since a write
 * through the mapping to a full disk would be a SIGBUS. */
static struct table *open_table(void) {
	char path[PATH_ROOM];
	struct stat file;
	int fd = open(path_of(path, "table"), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0) return NULL;
	struct table *made = MAP_FAILED;
	if (may_grow(fd, sizeof *made) && !flock(fd, LOCK_EX) && !posix_fallocate(fd, 0, sizeof *made) && !fstat(fd, &file)) {
		made = mmap(NULL, sizeof *made, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	}
	if (made == MAP_FAILED) {
		close(fd);
		return NULL;
	}
	made->format = FORMAT;
	table_fd = fd, table_inode = file.st_ino;
	return made;
}

static void start_record(void) {
	static bool follows_forks;
	char path[PATH_ROOM];
	struct stat folder;
	read_environment(); /* Another library's constructor may come before the observer's. */
	if (!run[0] || stat(run, &folder) || !is_private(&folder)) return;
	if (!follows_forks && pthread_atfork(before_fork, after_fork, after_fork_in_child)) return;
	follows_forks = true;
	snprintf(own_name, sizeof own_name, "%lld-%d", now(), (int)getpid());
	struct table *made = mkdir(path_of(path, ""), 0700) ? NULL : open_table();
	if (!made) return;

	size_t size;
	char *command = read_path("/proc/self/cmdline", &size);
	struct event e = event_begin("process");
	event_add(&e, ",\"pid\":%d,\"live\":%s,\"command\":", (int)getpid(), settings.live ? "true" : "false");
	event_string(&e, command, command ? size : 0);
	event_folder(&e);
	event_send(&e);
	free(command);
	restart_functions();
	restart_cuda();
	restart_graphs();
	table = made;
}

bool observing(void) {
	if (!atomic_load_explicit(&tried, memory_order_acquire)) {
		int saved = errno;
		pthread_mutex_lock(&lock);
		if (!tried) start_record();
		tried = true;
		pthread_mutex_unlock(&lock);
		errno = saved;
	}
	return atomic_load_explicit(&table, memory_order_relaxed) != NULL;
}
