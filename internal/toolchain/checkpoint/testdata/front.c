// A front end for tests: front SOURCE OUTPUT. It obeys the lines of its source, and writes a hash of them all.
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *rest(void *unused) {
    for (;;) pause();
    return unused;
}

int main(int count, char **args) {
    FILE *source = count == 3 ? fopen(args[1], "r") : NULL;
    if (!source) return 2;
    unsigned hash = 0;
    char line[4096], again[4096];
    pthread_t thread;
    FILE *notes;
    for (long at = 0; fgets(line, sizeof line, source); at = ftell(source)) {
        line[strcspn(line, "\n")] = 0;
        for (char *c = line; *c; c++) hash = hash * 31 + (unsigned char)*c;
        if (!strncmp(line, "warn", 4)) { // As cicc does, it reads the line again, and leaves that stream open.
            FILE *quoted = fopen(args[1], "r");
            if (fseek(quoted, at, SEEK_SET) == 0 && fgets(again, sizeof again, quoted)) fprintf(stderr, "%s: %s", args[1], again);
        }
        if (!strcmp(line, "size")) {
            FILE *whole = fopen(args[1], "r");
            if (fseek(whole, 0, SEEK_END) == 0) printf("%ld\n", ftell(whole));
        }
        if (!strncmp(line, "read ", 5)) close(open(line + 5, O_RDONLY));
        if (!strncmp(line, "hold ", 5)) open(line + 5, O_RDONLY);
        if (!strncmp(line, "write ", 6)) close(creat(line + 6, 0600));
        if (!strcmp(line, "note") && (notes = fopen(args[2], "a"))) fputs("noted\n", notes), fclose(notes);
        if (!strcmp(line, "thread")) pthread_create(&thread, NULL, rest, NULL);
        if (!strcmp(line, "hang")) close(creat(args[2], 0600)), rest(NULL);
        if (!strcmp(line, "die")) raise(SIGKILL);
        if (!strcmp(line, "fail")) return 1;
    }
    fclose(source);
    FILE *output = fopen(args[2], "a");
    fprintf(output, "%s %x\n", args[1], hash);
    return fclose(output);
}
