/* Ends a test that crashes or runs for too long, after printing the stack of each of its threads.
 *
 * It needs no debugger. The runner sends each thread a signal, whose handler writes the thread's
 * return addresses into memory that the two processes share, and addr2line then names them. */
#include "tests/support/watchdog.h"

#include "runtime/base/status.h"

#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <unwind.h>

enum {
    /* The library's threads and the drivers' block nearly every signal. glibc keeps this one
     * for pthread_cancel, and lets no thread block it. */
    UNBLOCKABLE_SIGNAL = 32,
    MOST_THREADS = 256,
    MOST_FRAMES = 64,
    HANDLER_FRAMES = 2, /* the handler itself, and the signal's return */
    ANSWER_MS = 2000
};

typedef struct thread_stack {
    _Atomic pid_t thread;
    atomic_int frame_count; /* 0 until the thread has answered */
    atomic_bool is_whole;
    uintptr_t frames[MOST_FRAMES];
} thread_stack;

/* In memory that the runner shares with the test. */
static struct {
    _Atomic pid_t process;
    _Atomic pid_t crashed_thread;
    atomic_int crash_signal;
    thread_stack stacks[MOST_THREADS];
} * shared;

static timer_t timer;
static const char *running_test;
static volatile sig_atomic_t has_ended_test;

/* ---- In the test's process ------------------------------------------------------------------ */

/* Each frame is published at once, because the unwinder may never get past a driver's code. */
static _Unwind_Reason_Code write_frame(struct _Unwind_Context *frame, void *argument)
{
    thread_stack *own = argument;
    int was_interrupted;
    uintptr_t address = _Unwind_GetIPInfo(frame, &was_interrupted);
    if (address == 0 || own->frame_count == MOST_FRAMES)
        return _URC_END_OF_STACK;
    /* A return address lies just after its call. */
    own->frames[own->frame_count] = was_interrupted ? address : address - 1;
    own->frame_count++;
    return _URC_NO_REASON;
}

static void write_own_stack(int signal)
{
    (void)signal;
    for (thread_stack *each = shared->stacks; each < shared->stacks + MOST_THREADS; each++) {
        if (each->thread == gettid()) {
            _Unwind_Backtrace(write_frame, each);
            each->is_whole = true;
        }
    }
}

/* The crashed thread calls the runner and stays where it is. Any other process that has inherited
 * this handler dies of the signal as usual. */
static void report_crash(int number)
{
    if (getpid() != shared->process) {
        signal(number, SIG_DFL);
        raise(number);
        return;
    }
    pid_t nobody = 0;
    if (atomic_compare_exchange_strong(&shared->crashed_thread, &nobody, gettid())) {
        shared->crash_signal = number;
        kill(getppid(), SIGRTMIN);
    }
    for (;;)
        pause();
}

/* A sanitizer's handlers stay, because they report more. */
static void watch_for_crashes(void)
{
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    /* The unwinder faults again if the thread has jumped to a bad address. */
    const struct sigaction reporting = {.sa_handler = report_crash, .sa_flags = SA_NODEFER};
    for (size_t i = 0; i < COUNT_OF(crashes); i++) {
        struct sigaction present;
        sigaction(crashes[i], NULL, &present);
        if (present.sa_handler == SIG_DFL)
            sigaction(crashes[i], &reporting, NULL);
    }
}

void watchdog_enrol(void)
{
    /* glibc refuses a handler for its own signal. So it sets one up for another signal, and that is
     * copied over in the kernel's format. */
    uint64_t action[8];
    sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = write_own_stack, .sa_flags = SA_RESTART},
              NULL);
    syscall(SYS_rt_sigaction, SIGRTMIN, NULL, action, sizeof(uint64_t));
    syscall(SYS_rt_sigaction, UNBLOCKABLE_SIGNAL, action, NULL, sizeof(uint64_t));
    shared->process = getpid();
    watch_for_crashes();
}

/* ---- In the runner -------------------------------------------------------------------------- */

/* Returns the number of threads, once each has answered or the time for that is over. */
static size_t collect_stacks(void)
{
    char path[64];
    size_t count = 0;
    snprintf(path, sizeof path, "/proc/%d/task", shared->process);
    DIR *threads = opendir(path);
    for (struct dirent *each; threads && count < MOST_THREADS && (each = readdir(threads));) {
        pid_t thread = (pid_t)strtol(each->d_name, NULL, 10);
        if (thread > 0) {
            shared->stacks[count++].thread = thread;
            tgkill(shared->process, thread, UNBLOCKABLE_SIGNAL);
        }
    }
    if (threads)
        closedir(threads);
    for (size_t i = 0, waited_ms = 0; i < count; i++) {
        for (; !shared->stacks[i].is_whole && waited_ms < ANSWER_MS; waited_ms++)
            usleep(1000);
    }
    return count;
}

/* A program or a library in the test's process. */
typedef struct module {
    uintptr_t begin, end;
    char path[PATH_MAX];
} module;

/* Code that a driver has generated lies in no file, and gets an empty path. */
static module find_module(uintptr_t address)
{
    module found = {0};
    char line[PATH_MAX];
    snprintf(line, sizeof line, "/proc/%d/maps", shared->process);
    FILE *maps = fopen(line, "r");
    while (maps && fgets(line, sizeof line, maps)) {
        char *rest;
        uintptr_t begin = strtoumax(line, &rest, 16), end = strtoumax(rest + 1, NULL, 16);
        line[strcspn(line, "\n")] = '\0';
        const char *path = line + strcspn(line, "/");
        if (strcmp(path, found.path) != 0) {
            if (address < found.end)
                break;
            found.begin = begin;
            snprintf(found.path, sizeof found.path, "%s", path);
        }
        found.end = end;
    }
    if (maps)
        fclose(maps);
    return found;
}

/* Prints the first of the frames, and those after it in the same module. Returns their number. */
static int print_frames(const uintptr_t *frames, int most)
{
    module in = find_module(frames[0]);
    char offsets[MOST_FRAMES][24];
    char *command[MOST_FRAMES + 4] = {"addr2line", "-Cafipse", in.path};
    int count = 0;
    do {
        snprintf(offsets[count], sizeof *offsets, "%#" PRIxPTR, frames[count] - in.begin);
        command[3 + count] = offsets[count];
    } while (++count < most && frames[count] - in.begin < in.end - in.begin);

    printf("  in %s:\n", *in.path ? in.path : "generated code");
    fflush(stdout);
    pid_t child;
    int status = 1;
    if (*in.path && posix_spawnp(&child, command[0], NULL, NULL, command, environ) == 0)
        waitpid(child, &status, 0);
    for (int i = 0; status != 0 && i < count; i++)
        puts(offsets[i]);
    return count;
}

static void print_thread_file(pid_t thread, const char *name)
{
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/task/%d/%s", shared->process, thread, name);
    FILE *file = fopen(text, "r");
    fputs(file && fgets(text, sizeof text, file) ? text : "unknown\n", stdout);
    if (file)
        fclose(file);
}

static void print_stack(const thread_stack *stack)
{
    printf("Thread %d%s, ", stack->thread,
           stack->thread == shared->crashed_thread ? " (crashed)" : "");
    print_thread_file(stack->thread, "comm");
    int count = stack->frame_count;
    if (count == 0) {
        printf("  did not answer; its system call is ");
        print_thread_file(stack->thread, "syscall");
    }
    for (int i = HANDLER_FRAMES; i < count;)
        i += print_frames(stack->frames + i, count - i);
    if (count > 0 && !stack->is_whole)
        puts("  and frames that could not be unwound");
}

/* This handler may call anything, because it interrupts nothing but the runner's wait for the
 * test. */
static void end_the_test(int signal)
{
    (void)signal;
    if (shared->process == 0 || has_ended_test)
        return;
    has_ended_test = true;
    size_t count = collect_stacks();
    kill(shared->process, SIGSTOP); /* Its memory map must last while the stacks are printed. */
    printf("The stacks of %s:\n", running_test);
    for (size_t i = 0; i < count; i++)
        print_stack(&shared->stacks[i]);
    fflush(stdout);
    killpg(shared->process, SIGKILL); /* Check gives each test a process group. */
}

void watchdog_start(const char *test_name, unsigned long seconds)
{
    running_test = test_name;
    has_ended_test = false;
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    struct sigaction action = {.sa_handler = end_the_test, .sa_flags = SA_RESTART};
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN};
    /* The timer repeats, in case the test's process has not even started when it first expires. */
    struct itimerspec limit = {.it_value.tv_sec = (time_t)seconds,
                               .it_interval.tv_sec = (time_t)seconds};
    if (shared == MAP_FAILED || sigaction(SIGRTMIN, &action, NULL) != 0 ||
        timer_create(CLOCK_MONOTONIC, &event, &timer) != 0 ||
        timer_settime(timer, 0, &limit, NULL) != 0)
        abort();
}

const char *watchdog_stop(void)
{
    timer_delete(timer);
    const char *reason =
        shared->crash_signal ? strsignal(shared->crash_signal) : "it ran out of time";
    munmap(shared, sizeof *shared);
    return has_ended_test ? reason : NULL;
}
