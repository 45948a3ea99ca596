/* Implements child.h by starting this program again, with the same arguments. The program is linked
 * at a fixed address, so its functions and constants are at the same place in every process.
 *
 * Check's library is not used. Without fork it leaves a failed test by longjmp, which cannot work
 * from another thread, so the functions behind Check's macros are defined here. */
#include "tests/support/child.h"
#include "tests/support/report.h"

#include <fcntl.h>
#include <io.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

enum {
    MOST_ATTEMPTS = 3
};

/* What a child is to do. It travels in a variable of the environment, as hexadecimal digits. */
#define ORDERS_VARIABLE "MILLRACE_TEST_ORDERS"

typedef struct orders {
    HANDLE shared_section;
    ptrdiff_t report_offset;
    void (*run)(int argument);
    int argument;
    const TTest *test;
} orders;

static orders own;
static char *shared;

/* The last check that passed, for the report of a crash. */
static const char *_Atomic last_file;
static atomic_int last_line;

/* ---- In the parent -------------------------------------------------------------------------- */

static HANDLE start(orders given)
{
    static SRWLOCK lock; /* guards the variable */
    char digits[2 * sizeof given + 1] = "";
    given.shared_section = own.shared_section;
    given.report_offset = (char *)current_report - shared;
    for (size_t i = 0; i < sizeof given; i++)
        snprintf(digits + 2 * i, 3, "%02x", ((unsigned char *)&given)[i]);

    WCHAR program[4096];
    STARTUPINFOW startup = {.cb = sizeof startup};
    PROCESS_INFORMATION child;
    AcquireSRWLockExclusive(&lock);
    bool started = false;
    /* Wine now and then fails to set a process up, before any of its code has run. */
    for (int attempt = 0; attempt < MOST_ATTEMPTS && !started; attempt++)
        started = GetModuleFileNameW(NULL, program, COUNT_OF(program)) &&
                  SetEnvironmentVariableA(ORDERS_VARIABLE, digits) &&
                  CreateProcessW(program, GetCommandLineW(), NULL, NULL, TRUE, 0, NULL, NULL,
                                 &startup, &child);
    ReleaseSRWLockExclusive(&lock);
    if (!started)
        return NULL;
    CloseHandle(child.hThread);
    return child.hProcess;
}

static DWORD finish(HANDLE child)
{
    DWORD code = EXIT_FAILURE;
    if (WaitForSingleObject(child, INFINITE) == WAIT_OBJECT_0)
        GetExitCodeProcess(child, &code);
    CloseHandle(child);
    return code;
}

intptr_t child_start(void (*run)(int argument), int argument)
{
    return (intptr_t)start((orders){.run = run, .argument = argument});
}

bool child_succeeds(intptr_t child)
{
    return child && finish((HANDLE)child) == EXIT_SUCCESS;
}

/* A job that ends its processes when it is closed, so that a test leaves no child behind. */
static HANDLE enclose(HANDLE child)
{
    HANDLE job = CreateJobObjectW(NULL, NULL);
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE};
    SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    AssignProcessToJobObject(job, child);
    return job;
}

static void run_test(int repeat)
{
    _mark_point(own.test->file, own.test->line);
    test_begin();
    own.test->fn(repeat);
    test_end();
}

void child_run_test(const TTest *test, int repeat, const char *name, unsigned long seconds)
{
    (void)name;
    HANDLE child = start((orders){.run = run_test, .argument = repeat, .test = test});
    if (!child) {
        report_failure("%s: no process could be started (error %lu)", test->file, GetLastError());
        return;
    }
    HANDLE job = enclose(child);
    if (WaitForSingleObject(child, seconds * 1000) == WAIT_TIMEOUT) {
        report_failure("%s: it ran out of time", test->file);
        TerminateProcess(child, EXIT_FAILURE);
    }
    DWORD code = finish(child);
    if (code != EXIT_SUCCESS)
        report_failure("%s: its process exited with %#lx", test->file, code);
    CloseHandle(job);
}

/* ---- In the child --------------------------------------------------------------------------- */

void _mark_point(const char *file, int line)
{
    atomic_store_explicit(&last_file, file, memory_order_relaxed);
    atomic_store_explicit(&last_line, line, memory_order_relaxed);
}

void _ck_assert_failed(const char *file, int line, const char *expr, const char *msg, ...)
{
    char message[REPORT_FAILURE_SIZE];
    va_list arguments;
    va_start(arguments, msg);
    if (msg)
        vsnprintf(message, sizeof message, msg, arguments);
    va_end(arguments);
    report_failure("%s:%d: %s", file, line, msg ? message : expr);
    _exit(EXIT_FAILURE);
}

const char *tcase_name(void)
{
    return own.test->name;
}

/* Otherwise Windows would open a dialog, or start a debugger. */
static LONG WINAPI report_crash(EXCEPTION_POINTERS *crash)
{
    report_failure("%s:%d: after this point, exception %#lx happened at %p",
                   last_file ? last_file : "", last_line, crash->ExceptionRecord->ExceptionCode,
                   crash->ExceptionRecord->ExceptionAddress);
    _exit(EXIT_FAILURE);
}

static bool receive_orders(void)
{
    char digits[2 * sizeof own + 1];
    if (GetEnvironmentVariableA(ORDERS_VARIABLE, digits, sizeof digits) != 2 * sizeof own)
        return false;
    for (size_t i = 0; i < sizeof own; i++) {
        char pair[] = {digits[2 * i], digits[2 * i + 1], '\0'};
        ((unsigned char *)&own)[i] = (unsigned char)strtoul(pair, NULL, 16);
    }
    return true;
}

void child_share(void **memory, size_t size)
{
    SECURITY_ATTRIBUTES inherited = {.nLength = sizeof inherited, .bInheritHandle = TRUE};
    _setmode(_fileno(stdout), _O_BINARY);
    _fmode = _O_BINARY;
    if (!receive_orders())
        own.shared_section = CreateFileMappingW(INVALID_HANDLE_VALUE, &inherited, PAGE_READWRITE, 0,
                                                (DWORD)size, NULL);
    *memory = shared = MapViewOfFile(own.shared_section, FILE_MAP_WRITE, 0, 0, size);
    if (!shared)
        abort();
    if (!own.run)
        return;
    current_report = (test_report *)(shared + own.report_offset);
    SetUnhandledExceptionFilter(report_crash);
    own.run(own.argument);
    exit(EXIT_SUCCESS);
}
