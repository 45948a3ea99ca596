/* Implements console.h with signals, for Linux and macOS. */
#include "runtime/base/system/console.h"

#include "runtime/base/system/system.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void (*run_before_ending)(const char *cause);
static void (*run_instead_of_ending)(void);

/* NOLINTNEXTLINE(readability-non-const-parameter): Windows replaces the arguments. */
bool console_prepare(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    system_reserve_standard_streams();
    return true;
}

static void act_and_end(int signal_number)
{
    run_before_ending(signal_number == SIGINT    ? "SIGINT"
                      : signal_number == SIGTERM ? "SIGTERM"
                                                 : "SIGHUP");
    raise(signal_number); /* SA_RESETHAND has restored the default. */
}

void console_before_ending(void (*last_act)(const char *cause))
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    run_before_ending = last_act;
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        struct sigaction action;
        if (sigaction(endings[i], NULL, &action) != 0 || action.sa_handler != SIG_DFL)
            continue;
        action.sa_handler = act_and_end;
        action.sa_flags = SA_RESETHAND;
        sigfillset(&action.sa_mask);
        sigaction(endings[i], &action, NULL);
    }
}

static void act_and_go_on(int signal_number)
{
    (void)signal_number;
    run_instead_of_ending();
}

void console_instead_of_ending(void (*handler)(void))
{
    const struct sigaction action = {.sa_handler = act_and_go_on, .sa_flags = SA_RESTART};
    run_instead_of_ending = handler;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

void console_write_last_words(const char *text)
{
    struct pollfd errors = {.fd = STDERR_FILENO, .events = POLLOUT};
    if (poll(&errors, 1, 0) == 1) {
        ssize_t written = write(STDERR_FILENO, text, strlen(text));
        (void)written; /* There is nowhere else to say it. */
    }
}

typedef struct descriptor_path {
    char text[32];
} descriptor_path;

/* Only through this path can an ordinary user give a nameless file a name. */
static descriptor_path path_of_descriptor(int descriptor)
{
    descriptor_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
    return path;
}

int console_create_nameless_file(const char *folder)
{
#ifdef O_TMPFILE
    int descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
    if (descriptor < 0 || access(path_of_descriptor(descriptor).text, F_OK) == 0)
        return descriptor;
    close(descriptor);
#endif
    (void)folder;
    return -1;
}

bool console_name_file(int descriptor, const char *path)
{
    return linkat(AT_FDCWD, path_of_descriptor(descriptor).text, AT_FDCWD, path,
                  AT_SYMLINK_FOLLOW) == 0;
}
