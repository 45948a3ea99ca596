/* Declares what the library needs of the operating system and libuv does not offer.
 *
 * This folder is the only place that knows one system from another. The build picks a file by the
 * end of its name: _linux, _macos, _windows, or _posix for the first two. The CLI links these files
 * too, so they use no other part of the library. */
#ifndef RUNTIME_BASE_SYSTEM_SYSTEM_H
#define RUNTIME_BASE_SYSTEM_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <uv.h>

typedef struct system_conventions {
    const char *path_separators; /* the characters that end a folder's name in a path */
    bool has_drive_letters;
    /* A user's caches are in this subfolder of the folder that this variable names. */
    const char *cache_variable, *cache_subfolder;
    const char *const *vulkan_loaders; /* the libraries to try, in order, up to a NULL */
    const char *vulkan_advice;         /* what to install if there is no loader or no driver */
    const char *renderdoc_library;
} system_conventions;

extern const system_conventions this_system;

/* ---- Threads -------------------------------------------------------------------------------- */

/* Blocks every signal but those of faults on this thread, until system_release_signals. Such pairs
 * may nest. A thread that is started in between keeps them blocked. */
void system_hold_signals(void);
void system_release_signals(void);

/* Names a thread for debuggers, where the system lets another thread do so. `name` has at most 15
 * bytes, which is Linux's limit. */
void system_name_thread(uv_thread_t thread, const char *name);
void system_get_thread_name(char *name, size_t size);

/* Lets a thread's resources go when it ends, without uv_thread_join. */
void system_detach_thread(uv_thread_t thread);

/* Offers this thread's core to another thread. */
void system_yield(void);

/* These two are uv_sleep and uv_cond_timedwait for times that may be under a millisecond. */
void system_sleep(uint64_t nanoseconds);
void system_wait(uv_cond_t *condition, uv_mutex_t *lock, uint64_t nanoseconds);

enum {
    SYSTEM_THREAD_MEMORY_SIZE = 64
};

/* Returns memory of this thread's own, which is zero at first. Unlike a _Thread_local variable, it
 * is sure to outlast the function that is given to system_at_thread_end. */
void *system_thread_memory(void);

/* Has `run` called with that memory when this thread ends. Every caller gives the same function.
 * Returns false if that cannot be arranged. */
bool system_at_thread_end(void (*run)(void *memory));

/* ---- The process ---------------------------------------------------------------------------- */

/* Is atexit, but the handler runs while the other threads still do, also in a shared library. */
bool system_at_exit(void (*run)(void));

/* If this thread calls exit, `run` is called ahead of every exit handler. Only glibc can arrange
 * that. Call it after system_at_thread_end, and give the same function on every thread. */
void system_first_at_exit(void (*run)(void));

/* Whether the system has already stopped the other threads, as Windows does at the very end of a
 * process. They may have held any lock. */
bool system_has_stopped_threads(void);

/* Has `run` called in the child of every later fork. */
void system_at_fork(void (*run)(void));

/* Whether the program has more rights than its user, and so must not take paths from them. */
bool system_is_privileged(void);

/* Returns the heap's free pages to the system, where the allocator needs to be asked. */
void system_trim_heap(void);

/* Gives this thread the "C" locale, and returns what system_restore_locale needs. */
void *system_use_plain_locale(void);
void system_restore_locale(void *before);

/* Returns a function of a library that is already loaded, or NULL. It never loads the library. */
void *system_find_loaded_function(const char *library, const char *name);

/* A walk over the loaded binaries that tells their versions apart. */
typedef struct binary_walk {
    bool (*is_wanted)(const char *path); /* the binary that holds Millrace always is */
    /* One of these is called for each wanted binary. The second returns false if it fails. */
    void (*take_build_id)(const void *id, size_t size);
    bool (*take_file)(const char *path);
} binary_walk;

/* Returns false unless every wanted binary was identified. */
bool system_identify_binaries(const binary_walk *walk);

/* ---- Files ---------------------------------------------------------------------------------- */

/* Turns one of libuv's errors into a value for errno. */
int system_errno(int uv_error);

/* Call this before opening a file, or having the driver open one. If a standard stream is closed,
 * that file would take its descriptor, and get whatever is printed. So this puts a placeholder
 * there, on which writes fail as they did before, and which a new program does not inherit. */
void system_reserve_standard_streams(void);

/* These bracket writes to a file. In between, a closed pipe or a limit on file sizes is an error,
 * and raises no signal. Other signals still arrive. `error` is the writes' errno, or 0. */
void system_begin_writing(int descriptor);
void system_end_writing(int error);

typedef enum file_trust {
    FILE_IS_FOREIGN, /* It belongs to another user. */
    FILE_IS_SHARED,  /* It is this user's, but others may write to it. */
    FILE_IS_PRIVATE
} file_trust;

file_trust system_trust_file(const uv_stat_t *file);

/* Something that an event loop can watch: it is readable from a ring until it is cleared. */
typedef struct doorbell {
    int64_t readable; /* a file descriptor, or on Windows a socket */
    int64_t writable;
} doorbell;

/* Returns 0, or one of libuv's errors. */
int doorbell_open(doorbell *bell);
void doorbell_ring(const doorbell *bell);
void doorbell_clear(const doorbell *bell);
void doorbell_close(const doorbell *bell);

#endif
