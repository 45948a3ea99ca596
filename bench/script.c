/* A script keeps the time itself, so the talk costs it nothing. It ends with its input, so also if
 * this program fails. */
#include "bench/script.h"

#include "bench/bench.h"

#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

void script_start(script *self)
{
    char path[PATH_MAX];
    if (!bench_find_beside(self->name, path, sizeof path)) {
        snprintf(self->answer, sizeof self->answer, "%s is not beside the program", self->name);
        return;
    }
    script_start_program(self, (char *[]){"python3", path, NULL});
}

void script_start_program(script *self, char **arguments)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ||
        !(self->answers = fdopen(ends[0], "r")))
        bench_fail("cannot connect to %s: %s", self->name, strerror(errno));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    int error = posix_spawnp(&self->process, arguments[0], &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (error) {
        self->process = 0;
        snprintf(self->answer, sizeof self->answer, "cannot start %s: %s", arguments[0],
                 strerror(error));
    }
}

/* Returns false if the script has ended. */
static bool exchange(script *self, const char *request)
{
    if (send(fileno(self->answers), request, strlen(request), MSG_NOSIGNAL) < 0 ||
        !fgets(self->answer, sizeof self->answer, self->answers))
        return false;
    self->answer[strcspn(self->answer, "\n")] = '\0';
    return true;
}

const char *script_open(script *self, const char *request)
{
    if (self->process && !exchange(self, request))
        snprintf(self->answer, sizeof self->answer, "%s ended without an answer", self->name);
    return strcmp(self->answer, "ready") == 0 ? NULL : self->answer;
}

double script_ask(script *self, const char *format, ...)
{
    char request[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(request, sizeof request, format, arguments);
    va_end(arguments);
    if (!exchange(self, request))
        bench_fail("%s has ended", self->name);
    char *end;
    double number = strtod(self->answer, &end);
    if (end == self->answer)
        bench_fail("%s: %s", self->name, self->answer);
    return number;
}

void script_stop(script *self)
{
    if (self->answers)
        fclose(self->answers);
    if (self->process)
        waitpid(self->process, NULL, 0);
}
