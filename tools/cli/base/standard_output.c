/* Keeps messages out of the lines of standard output. Lines that are printed at once are printed
 * under the lock of standard error, and a line that takes a whole run is kept back. */
#include "tools/cli/base/standard_output.h"

#include "runtime/base/descriptors.h"
#include "tools/cli/base/failure.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool shares_with_messages;
static atomic_bool within_line;

/* The lock of stdout guards these. */
static FILE *held, *appendix;
static int real_output; /* while `held` stands in its place */

/* Two writers do not disturb each other on a device such as /dev/null. */
static bool is_standard_output(const struct stat *other)
{
    struct stat own;
    return fstat(STDOUT_FILENO, &own) == 0 && own.st_dev == other->st_dev &&
           own.st_ino == other->st_ino && (!S_ISCHR(own.st_mode) || isatty(STDOUT_FILENO));
}

void standard_output_prepare(void)
{
    descriptors_reserve_standard();
    struct stat messages;
    shares_with_messages = fstat(STDERR_FILENO, &messages) == 0 && is_standard_output(&messages);
    if (shares_with_messages)
        setvbuf(stdout, NULL, _IOLBF, 0);
}

bool standard_output_is_named(const char *path)
{
    struct stat named;
    return strcmp(path, "-") == 0 || (stat(path, &named) == 0 && is_standard_output(&named));
}

void standard_output_lock(void)
{
    flockfile(stdout);
    if (!shares_with_messages)
        return;
    flockfile(stderr);
    within_line = true;
}

void standard_output_unlock(void)
{
    if (shares_with_messages) {
        results_flush();
        within_line = false;
        funlockfile(stderr);
    }
    funlockfile(stdout);
}

bool standard_output_is_within_line(void)
{
    return within_line;
}

/* A line that a message may break is better than no run, so a failure here is passed over. */
void standard_output_hold(void)
{
    held = shares_with_messages ? tmpfile() : NULL;
    if (!held)
        return;
    real_output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (real_output >= 0) {
        dup2(fileno(held), STDOUT_FILENO);
        return;
    }
    fclose(held);
    held = NULL;
}

const char *standard_output_make_appendix(void)
{
    static char path[32];
    flockfile(stdout);
    appendix = tmpfile();
    if (appendix)
        snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(appendix));
    else
        failure_record(EXIT_BAD_INPUT, NULL, "cannot make a temporary file: %s", strerror(errno));
    const char *made = appendix ? path : NULL;
    funlockfile(stdout);
    return made;
}

static void print_and_close(FILE *file)
{
    char piece[BUFSIZ];
    rewind(file);
    for (size_t size; !ferror(stdout) && (size = fread(piece, 1, sizeof piece, file)) > 0;)
        fwrite(piece, 1, size, stdout);
    results_flush();
    fclose(file);
}

void standard_output_release(void)
{
    standard_output_lock();
    results_flush();
    if (held) {
        dup2(real_output, STDOUT_FILENO);
        close(real_output);
        print_and_close(held);
    }
    if (appendix)
        print_and_close(appendix);
    held = appendix = NULL;
    standard_output_unlock();
}
