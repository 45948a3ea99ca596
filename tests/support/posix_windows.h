/* Gives the tests what they use of POSIX and glibc, and mingw-w64 lacks. On Windows the build puts
 * this header before every test file, and supplies empty files for the missing headers. It keeps
 * clear of windows.h, whose names are also the tests'. */
#ifndef TESTS_SUPPORT_POSIX_WINDOWS_H
#define TESTS_SUPPORT_POSIX_WINDOWS_H

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Check declares its formats as "printf", which here would mean Microsoft's. */
#define printf gnu_printf
#include <check.h>
#undef printf

/* ---- Calls that have no Windows form skip the test that makes them -------------------------- */

int posix_lacks(const char *what, ...);

#define fork() posix_lacks("fork")
#define waitpid(...) posix_lacks("waitpid", __VA_ARGS__)
#define WEXITSTATUS(status) (status)
#define mkfifo(...) posix_lacks("named pipes among its files", __VA_ARGS__)
#define umask(mask) posix_lacks("the modes of POSIX's files", mask)
#define getrlimit(resource, limit) posix_lacks("limits on resources", limit)
#define setrlimit(resource, ...) getrlimit(resource, (__VA_ARGS__))
struct rlimit {
    long rlim_cur, rlim_max;
};
#define fopencookie(cookie, mode, ...) (posix_lacks("fopencookie", (__VA_ARGS__)), stdout)
typedef struct cookie_io_functions_t {
    ssize_t (*write)(void *cookie, const char *bytes, size_t size);
} cookie_io_functions_t;
#define system(command) posix_lacks("a POSIX shell", command)

/* ---- The others ----------------------------------------------------------------------------- */

#define M_PIl 3.141592653589793238462643383279502884L
#define O_CLOEXEC O_NOINHERIT

/* The C library's environment is a copy in another encoding, which libuv does not read. */
#define getenv posix_getenv
char *getenv(const char *name);
int setenv(const char *name, const char *value, int replaces);
int unsetenv(const char *name);

/* mingw-w64 rounds a sleep down to whole milliseconds. */
#define usleep posix_usleep
int usleep(useconds_t microseconds);
int pause(void);

int rand_r(unsigned *seed);

/* mingw-w64's own are wrong for large angles. These are right, but only to double precision. */
#define sinl posix_sinl
#define cosl posix_cosl
long double sinl(long double angle);
long double cosl(long double angle);

#define strchrnul(text, letter) ((text) + strcspn(text, (char[]){letter, '\0'}))

#define qsort_r posix_qsort_r
void qsort_r(void *items, size_t count, size_t size,
             int (*compare)(const void *, const void *, void *), void *context);

/* These two take sockets, and a file that uses them includes uv.h. */
#define poll WSAPoll
#define fcntl(socket, get_flags) ioctlsocket(socket, FIONREAD, &(u_long){0})

#define RTLD_NOW 0
void *dlopen(const char *file, int flags);
void *dlsym(void *library, const char *name);

enum {
    PROT_NONE = 0,
    PROT_READ = 1,
    PROT_WRITE = 2,
    MAP_PRIVATE = 0,
    MAP_ANONYMOUS = 0
};
#define MAP_FAILED NULL
void *mmap(void *place, size_t size, int access, int flags, int file, long offset);
int munmap(void *pages, size_t size);
#define mprotect posix_mprotect
int mprotect(void *pages, size_t size, int access);
#define sysconf(page_size) 4096

/* A handler for SIGSEGV runs on the thread that faults, which then tries again. Every other signal
 * skips the test. */
enum {
    SIGUSR1 = 30,
    SA_RESTART = 0
};
struct sigaction {
    void (*sa_handler)(int signal);
    int sa_flags;
};
int sigaction(int signal, const struct sigaction *action, struct sigaction *before);

#endif
