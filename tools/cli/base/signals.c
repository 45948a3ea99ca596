/* Handles the signals that end a command: it removes unfinished files and names the signal. The
 * process still dies by that signal, since only that stops the shell script that started it. */
#include "tools/cli/base/signals.h"

#include "tools/cli/base/outputs.h"
#include "tools/cli/base/standard_output.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static void tell_and_die(int signal_number)
{
    outputs_abandon();
    const char *line = signal_number == SIGINT    ? "\nmillrace: interrupted by SIGINT\n"
                       : signal_number == SIGTERM ? "\nmillrace: interrupted by SIGTERM\n"
                                                  : "\nmillrace: interrupted by SIGHUP\n";
    if (!standard_output_is_within_line())
        line++;
    /* A full pipe must not keep the process alive. */
    struct pollfd errors = {.fd = STDERR_FILENO, .events = POLLOUT};
    if (poll(&errors, 1, 0) == 1) {
        ssize_t written = write(STDERR_FILENO, line, strlen(line));
        (void)written; /* there is nowhere else to say it */
    }
    raise(signal_number); /* SA_RESETHAND has restored the default */
}

void signals_prepare(void)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        struct sigaction action;
        if (sigaction(endings[i], NULL, &action) != 0 || action.sa_handler != SIG_DFL)
            continue; /* ignored by the parent's wish, as under nohup */
        action.sa_handler = tell_and_die;
        action.sa_flags = SA_RESETHAND;
        sigfillset(&action.sa_mask);
        sigaction(endings[i], &action, NULL);
    }
}
