/* Preloaded into a process on Linux, this makes the folder $SHARE behave like a network share.
 *
 * Each call that names a path in it takes 30 ms, whether Python, SQLite or Qt makes it.
 * While the file $SHARE_HANGS exists, it does not return.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

char *getenv(const char *);
int usleep(unsigned);
long syscall(long, ...);

static void wait_for(const char *path) {
    const char *share = getenv("SHARE");
    if (!path || !share || strncmp(path, share, strlen(share)))
        return;
    int before = errno;
    do
        usleep(30000);
    while (syscall(SYS_faccessat, -100 /* AT_FDCWD */, getenv("SHARE_HANGS"), 0) == 0);
    errno = before;
}

/* All these take at most five arguments, each in a register. */
#define SLOW(name, path)                                                    \
    void *name(void *a, void *b, void *c, void *d, void *e) {               \
        static void *(*real)(void *, void *, void *, void *, void *);       \
        if (!real)                                                          \
            real = dlsym(RTLD_NEXT, #name);                                 \
        wait_for(path);                                                     \
        return real(a, b, c, d, e);                                         \
    }

SLOW(open, a) SLOW(open64, a) SLOW(openat, b) SLOW(openat64, b) SLOW(fopen, a) SLOW(fopen64, a)
SLOW(stat, a) SLOW(stat64, a) SLOW(lstat, a) SLOW(lstat64, a) SLOW(fstatat64, b) SLOW(statx, b)
SLOW(access, a) SLOW(opendir, a) SLOW(readlink, a) SLOW(utimensat, b)
SLOW(mkdir, a) SLOW(rename, a) SLOW(unlink, a)
