/* A batch is planned with no device, or refused with a message. The linker wraps the calls that
 * take a path, so a batch sees only the folder "files" beside this program, and cannot write there.
 */
#include "tests/fuzz/target.h"
#include "tools/cli/plan/plan.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static const char batch_name[] = "batch.json";
static char folder[PATH_MAX];
static int first_folder;
static const uint8_t *input; /* NULL between inputs, when libFuzzer uses files of its own */
static size_t input_size;

static bool is_visible(const char *path)
{
    size_t length = strlen(folder);
    bool inside =
        path[0] != '/' || (strncmp(path, folder, length) == 0 && strchr("/", path[length]));
    if (!input || (inside && !strstr(path, "..")))
        return true;
    errno = ENOENT;
    return false;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
FILE *__real_fopen(const char *path, const char *mode);
int __real_stat(const char *path, struct stat *status);
int __real_access(const char *path, int mode);
char *__real_realpath(const char *path, char *resolved);

FILE *__wrap_fopen(const char *path, const char *mode)
{
    REQUIRE(!input || !strpbrk(mode, "wa+"));
    if (input && strcmp(path, batch_name) == 0)
        return fmemopen((void *)input, input_size, "r");
    return is_visible(path) ? __real_fopen(path, mode) : NULL;
}

int __wrap_stat(const char *path, struct stat *status)
{
    return is_visible(path) ? __real_stat(path, status) : -1;
}

int __wrap_access(const char *path, int mode)
{
    return is_visible(path) ? __real_access(path, mode) : -1;
}

char *__wrap_realpath(const char *path, char *resolved)
{
    return is_visible(path) ? __real_realpath(path, resolved) : NULL;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

int LLVMFuzzerInitialize(int *argc, char ***argv) /* NOLINT(readability-non-const-parameter) */
{
    (void)argc;
    arena memory = {0};
    REQUIRE(realpath(path_beside(&memory, (*argv)[0], "files"), folder));
    arena_free(&memory);
    first_folder = open(".", O_PATH | O_CLOEXEC);
    setenv("MILLRACE_CACHE", "none", 1);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    options given = {0};
    REQUIRE(options_parse(&given, 0, (char *[]){(char *)batch_name, NULL}, 1));
    REQUIRE(chdir(folder) == 0);
    input = data;
    input_size = size;
    failure_last()->message[0] = '\0';

    document source;
    plan batch = {.source = &source, .options = &given};
    if (!document_load(&source, batch_name) || !plan_compile(&batch, (millrace_device){0})) {
        document_locate_failure(&source);
        REQUIRE(failure_last()->message[0]);
    }
    plan_free(&batch);
    document_free(&source);
    arena_free(&given.memory);
    input = NULL;
    REQUIRE(fchdir(first_folder) == 0);
    return 0;
}
