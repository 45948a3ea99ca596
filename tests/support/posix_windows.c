/* Implements posix_windows.h with libuv and the calls of Windows. */
#include "runtime/base/system/system.h"
#include "tests/support/test.h"

int posix_lacks(const char *what, ...)
{
    char reason[100];
    snprintf(reason, sizeof reason, "Windows does not have %s", what);
    test_skip(reason);
}

/* The value is never freed, because a caller may keep it. */
char *getenv(const char *name)
{
    char value[8192];
    size_t size = sizeof value;
    return uv_os_getenv(name, value, &size) == 0 ? strdup(value) : NULL;
}

int setenv(const char *name, const char *value, int replaces)
{
    bool is_for_driver = strncmp(name, "VK_DRIVER", 9) == 0 || strncmp(name, "LP_", 3) == 0;
    if (is_for_driver && system_find_loaded_function("ntdll.dll", "wine_get_version"))
        test_skip("Wine's Vulkan driver is Linux's, and does not see this process's variables");
    bool is_set = GetEnvironmentVariableA(name, NULL, 0) > 0;
    return replaces || !is_set ? uv_os_setenv(name, value) : 0;
}

int unsetenv(const char *name)
{
    return uv_os_unsetenv(name);
}

int usleep(useconds_t microseconds)
{
    system_sleep((uint64_t)microseconds * 1000);
    return 0;
}

int pause(void)
{
    Sleep(INFINITE);
    return -1;
}

/* It gives 31 bits, as glibc's does. The mixing hides the short periods of the low bits. */
int rand_r(unsigned *seed)
{
    *seed = *seed * 1664525 + 1013904223;
    return (int)((*seed ^ *seed >> 16) * 0x9E3779B1 >> 1);
}

static long double call_universal_library(const char *name, long double x)
{
    static _Atomic HMODULE library;
    if (!library)
        library = LoadLibraryA("ucrtbase.dll");
    return ((double (*)(double))dlsym(library, name))((double)x);
}

long double sinl(long double angle)
{
    return call_universal_library("sin", angle);
}

long double cosl(long double angle)
{
    return call_universal_library("cos", angle);
}

typedef struct comparison {
    int (*compare)(const void *, const void *, void *);
    void *context;
} comparison;

static int compare_by(void *how, const void *a, const void *b)
{
    return ((comparison *)how)->compare(a, b, ((comparison *)how)->context);
}

void qsort_r(void *items, size_t count, size_t size,
             int (*compare)(const void *, const void *, void *), void *context)
{
    qsort_s(items, count, size, compare_by, &(comparison){compare, context});
}

void *dlopen(const char *file, int flags)
{
    (void)flags;
    return LoadLibraryA(file);
}

void *dlsym(void *library, const char *name)
{
    return (void *)GetProcAddress(library, name);
}

void *mmap(void *place, size_t size, int access, int flags, int file, long offset)
{
    (void)flags, (void)file, (void)offset;
    return VirtualAlloc(place, size, MEM_RESERVE | MEM_COMMIT,
                        access ? PAGE_READWRITE : PAGE_NOACCESS);
}

int munmap(void *pages, size_t size)
{
    return VirtualFree(pages, size, MEM_DECOMMIT) ? 0 : -1;
}

int mprotect(void *pages, size_t size, int access)
{
    DWORD before;
    return VirtualProtect(pages, size, access ? PAGE_READWRITE : PAGE_NOACCESS, &before) ? 0 : -1;
}

static void (*fault_handler)(int signal);

static LONG WINAPI handle_fault(EXCEPTION_POINTERS *fault)
{
    if (fault->ExceptionRecord->ExceptionCode != EXCEPTION_ACCESS_VIOLATION)
        return EXCEPTION_CONTINUE_SEARCH;
    fault_handler(SIGSEGV);
    return EXCEPTION_CONTINUE_EXECUTION;
}

int sigaction(int signal, const struct sigaction *action, struct sigaction *before)
{
    (void)before;
    if (signal != SIGSEGV)
        posix_lacks("signals between threads");
    fault_handler = action->sa_handler;
    return AddVectoredExceptionHandler(TRUE, handle_fault) ? 0 : -1;
}
