/* Implements system.h for Windows 10 and later, with either of mingw-w64's C libraries. */
#include "runtime/base/system/system.h"

#include "runtime/base/arithmetic.h"

#include <errno.h>
#include <io.h>
#include <locale.h>
#include <psapi.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    HIGH_RESOLUTION_TIMER = 2, /* CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, which older headers lack */
    NS_PER_TIMER_UNIT = 100,
    MOST_EXIT_HANDLERS = 16,
    MOST_BINARIES = 1024,
    LONGEST_BINARY_PATH = 2048
};

const system_conventions this_system = {
    .path_separators = "/\\",
    .has_drive_letters = true,
    .cache_variable = "LOCALAPPDATA",
    .cache_subfolder = "",
    .vulkan_loaders = (const char *const[]){"vulkan-1.dll", NULL},
    .vulkan_advice = "both come with the current driver from your GPU's vendor",
    .renderdoc_library = "renderdoc.dll",
};

void *system_find_loaded_function(const char *library, const char *name)
{
    HMODULE loaded = GetModuleHandleA(library);
    return loaded ? (void *)GetProcAddress(loaded, name) : NULL;
}

/* Returns the binary that holds this code, and keeps it loaded for good. Its threads and its
 * handlers must not outlive it. */
static HMODULE pin_own_binary(void)
{
    HMODULE own = NULL;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       (LPCWSTR)&this_system, &own);
    return own;
}

/* ---- Threads -------------------------------------------------------------------------------- */

/* Windows runs a handler for Ctrl-C on a new thread, so there is nothing to hold. */
void system_hold_signals(void)
{
}

void system_release_signals(void)
{
}

void system_name_thread(uv_thread_t thread, const char *name)
{
    HRESULT(WINAPI * describe)
    (HANDLE, PCWSTR) = system_find_loaded_function("kernelbase.dll", "SetThreadDescription");
    WCHAR wide[16];
    if (describe && MultiByteToWideChar(CP_UTF8, 0, name, -1, wide, ARRAYSIZE(wide)))
        describe(thread, wide);
}

void system_get_thread_name(char *name, size_t size)
{
    snprintf(name, size, "thread %lu", GetCurrentThreadId());
}

void system_detach_thread(uv_thread_t thread)
{
    CloseHandle(thread);
}

void system_yield(void)
{
    SwitchToThread();
}

/* Sleep ends only on a tick of the scheduler, which is usually 15.6 ms. */
void system_sleep(uint64_t nanoseconds)
{
    HANDLE timer = CreateWaitableTimerExW(NULL, NULL, HIGH_RESOLUTION_TIMER, TIMER_ALL_ACCESS);
    LARGE_INTEGER from_now = {.QuadPart = -(LONGLONG)(nanoseconds / NS_PER_TIMER_UNIT) - 1};
    if (timer && SetWaitableTimer(timer, &from_now, 0, NULL, NULL, FALSE))
        WaitForSingleObject(timer, INFINITE);
    else
        Sleep((DWORD)(round_up(nanoseconds, MILLISECOND) / MILLISECOND));
    if (timer)
        CloseHandle(timer);
}

/* libuv rounds down to whole milliseconds, so a shorter wait would return at once, and its caller
 * would spin. Such a wait sleeps to its end instead, whether or not it is signalled. */
void system_wait(uv_cond_t *condition, uv_mutex_t *lock, uint64_t nanoseconds)
{
    if (nanoseconds >= MILLISECOND) {
        uv_cond_timedwait(condition, lock, round_up(nanoseconds, MILLISECOND));
        return;
    }
    uv_mutex_unlock(lock);
    system_sleep(nanoseconds);
    uv_mutex_lock(lock);
}

/* GCC emulates _Thread_local here, and may free it before a thread's other destructors have run.
 * So a thread's memory is behind a slot of fiber-local storage. It comes from the system's heap,
 * because it lasts as long as its thread does, which may be longer than any device. */
static DWORD memory_slot;
static _Atomic(void (*)(void *)) thread_end_handler;

static void WINAPI end_thread(void *memory)
{
    void (*run)(void *) = atomic_load(&thread_end_handler);
    if (system_has_stopped_threads())
        return;
    if (run)
        run(memory);
    HeapFree(GetProcessHeap(), 0, memory);
}

static BOOL WINAPI create_memory_slot(INIT_ONCE *once, void *argument, void **result)
{
    (void)once, (void)argument, (void)result;
    pin_own_binary();
    memory_slot = FlsAlloc(end_thread);
    return TRUE;
}

void *system_thread_memory(void)
{
    static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
    static _Thread_local _Alignas(max_align_t) char spare[SYSTEM_THREAD_MEMORY_SIZE];
    InitOnceExecuteOnce(&once, create_memory_slot, NULL, NULL);
    void *memory = FlsGetValue(memory_slot);
    if (memory)
        return memory;
    memory = HeapAlloc(GetProcessHeap(), HEAP_ZERO_MEMORY, SYSTEM_THREAD_MEMORY_SIZE);
    if (memory && FlsSetValue(memory_slot, memory))
        return memory;
    HeapFree(GetProcessHeap(), 0, memory);
    return spare;
}

bool system_at_thread_end(void (*run)(void *memory))
{
    atomic_store(&thread_end_handler, run);
    return FlsGetValue(memory_slot) != NULL;
}

/* ---- The process ---------------------------------------------------------------------------- */

/* A DLL's own atexit handlers run only after Windows has stopped the other threads. So the handler
 * goes to the shared C library that the program will exit through, which may be any of these,
 * whichever one we were built with. */
static bool register_exit_handler(void (*run)(void))
{
    static const char *const registrars[][2] = {{"ucrtbase.dll", "_crt_atexit"},
                                                {"ucrtbased.dll", "_crt_atexit"},
                                                {"msvcrt.dll", "atexit"}};
    bool registered = false;
    for (size_t i = 0; i < ARRAYSIZE(registrars) && !system_has_stopped_threads(); i++) {
        int (*add)(void (*)(void)) =
            system_find_loaded_function(registrars[i][0], registrars[i][1]);
        registered |= add && add(run) == 0;
    }
    return registered;
}

static struct exit_handler {
    _Atomic(void (*)(void)) run;
    atomic_bool is_repeated; /* It has been given again since it last ran. */
} exit_handlers[MOST_EXIT_HANDLERS];

static void run_repeated_handlers(void)
{
    for (size_t i = 0; i < MOST_EXIT_HANDLERS; i++) {
        void (*run)(void) = atomic_load(&exit_handlers[i].run);
        if (atomic_exchange(&exit_handlers[i].is_repeated, false))
            run();
    }
}

/* Those C libraries hold a lock while exit handlers run, and registering one takes it too. A thread
 * that did so during exit would never end, and a handler that closes a device would wait for it for
 * ever. So each function is registered only once, and its repeats run just before any of ours. */
bool system_at_exit(void (*run)(void))
{
    for (size_t i = 0; i < MOST_EXIT_HANDLERS; i++) {
        void (*known)(void) = NULL;
        if (atomic_compare_exchange_strong(&exit_handlers[i].run, &known, run))
            return register_exit_handler(run) && register_exit_handler(run_repeated_handlers);
        if (known == run) {
            atomic_store(&exit_handlers[i].is_repeated, true);
            return true;
        }
    }
    return false;
}

/* No driver's handler can come first: it is a DLL's own, and so runs after all those above. */
void system_first_at_exit(void (*run)(void))
{
    (void)run;
}

bool system_has_stopped_threads(void)
{
    extern BOOLEAN NTAPI RtlDllShutdownInProgress(void);
    return RtlDllShutdownInProgress();
}

void system_at_fork(void (*run)(void))
{
    (void)run;
}

bool system_is_privileged(void)
{
    return false;
}

void system_trim_heap(void)
{
    HeapCompact(GetProcessHeap(), 0);
}

typedef struct saved_locale {
    int thread_setting;
    char name[];
} saved_locale;

/* msvcrt.dll has no locale for each thread, so with it the change is briefly the whole program's.
 */
void *system_use_plain_locale(void)
{
    const char *name = setlocale(LC_ALL, NULL);
    saved_locale *saved =
        name && strcmp(name, "C") != 0 ? malloc(sizeof *saved + strlen(name) + 1) : NULL;
    if (saved) {
        memcpy(saved->name, name, strlen(name) + 1);
        saved->thread_setting = _configthreadlocale(_ENABLE_PER_THREAD_LOCALE);
        setlocale(LC_ALL, "C");
    }
    return saved;
}

void system_restore_locale(void *before)
{
    saved_locale *saved = before;
    if (!saved)
        return;
    setlocale(LC_ALL, saved->name);
    _configthreadlocale(saved->thread_setting);
    free(saved);
}

bool system_identify_binaries(const binary_walk *walk)
{
    HMODULE binaries[MOST_BINARIES], own = pin_own_binary();
    DWORD size;
    bool identified = own &&
                      EnumProcessModules(GetCurrentProcess(), binaries, sizeof binaries, &size) &&
                      size <= sizeof binaries;
    for (size_t i = 0; identified && i < size / sizeof *binaries; i++) {
        WCHAR wide[LONGEST_BINARY_PATH];
        char path[3 * LONGEST_BINARY_PATH] = "";
        if (GetModuleFileNameW(binaries[i], wide, ARRAYSIZE(wide)))
            WideCharToMultiByte(CP_UTF8, 0, wide, -1, path, sizeof path, NULL, NULL);
        identified = (binaries[i] != own && !walk->is_wanted(path)) || walk->take_file(path);
    }
    return identified;
}

/* ---- Files ---------------------------------------------------------------------------------- */

int system_errno(int uv_error)
{
#define SAME(name)  \
    case UV_##name: \
        return name
    switch (uv_error) {
        SAME(EACCES);
        SAME(EBADF);
        SAME(EBUSY);
        SAME(EEXIST);
        SAME(EFBIG);
        SAME(EINVAL);
        SAME(EISDIR);
        SAME(EMFILE);
        SAME(ENAMETOOLONG);
        SAME(ENOENT);
        SAME(ENOMEM);
        SAME(ENOSPC);
        SAME(ENOTDIR);
        SAME(ENOTEMPTY);
        SAME(EPERM);
        SAME(EPIPE);
        SAME(EROFS);
    default:
        return EIO;
    }
#undef SAME
}

/* The C library keeps the standard descriptors reserved even in a program without a console. */
void system_reserve_standard_streams(void)
{
}

void system_begin_writing(int descriptor)
{
    (void)descriptor;
}

void system_end_writing(int error)
{
    (void)error;
}

/* Access is governed by lists that stat does not show. Those of a user's profile, where the cache
 * is by default, keep other users out. */
file_trust system_trust_file(const uv_stat_t *file)
{
    (void)file;
    return FILE_IS_PRIVATE;
}

/* ---- A doorbell is a pair of sockets, because nothing else can be polled -------------------- */

int doorbell_open(doorbell *bell)
{
    WSADATA details;
    uv_os_sock_t ends[2];
    int error = uv_translate_sys_error(WSAStartup(MAKEWORD(2, 2), &details));
    if (error)
        return error;
    error = uv_socketpair(SOCK_STREAM, 0, ends, UV_NONBLOCK_PIPE, UV_NONBLOCK_PIPE);
    if (error) {
        WSACleanup();
        return error;
    }
    u_long yes = 1;
    ioctlsocket(ends[0], FIONBIO, &yes);
    ioctlsocket(ends[1], FIONBIO, &yes);
    /* Otherwise a ring would wait for the last one to be acknowledged. */
    setsockopt(ends[1], IPPROTO_TCP, TCP_NODELAY, (const char *)&yes, sizeof yes);
    *bell = (doorbell){.readable = (int64_t)ends[0], .writable = (int64_t)ends[1]};
    return 0;
}

/* If the socket is full, it is readable already. */
void doorbell_ring(const doorbell *bell)
{
    send((SOCKET)bell->writable, "", 1, 0);
}

void doorbell_clear(const doorbell *bell)
{
    char rings[256];
    while (recv((SOCKET)bell->readable, rings, sizeof rings, 0) > 0)
        continue;
}

void doorbell_close(const doorbell *bell)
{
    closesocket((SOCKET)bell->readable);
    closesocket((SOCKET)bell->writable);
    WSACleanup();
}
