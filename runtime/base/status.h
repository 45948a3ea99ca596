/* Declares how the library reports: the macros that fail with a message, invariants, and the
 * log. */
#ifndef RUNTIME_BASE_STATUS_H
#define RUNTIME_BASE_STATUS_H

#include "millrace.h"

#define PRINTF_LIKE(format_index) \
    __attribute__((format(MILLRACE_PRINTF_DIALECT, format_index, (format_index) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum {
    STATUS_TEXT_SIZE = 4096 /* room for a compiler's first screen of errors */
};

/* Sets this thread's last error, as printf would write it. The arguments may point into the present
 * last error, so a caller can wrap it in more context. */
PRINTF_LIKE(1) __attribute__((cold)) void status_set_text(const char *format, ...);

/* Sets this thread's last error and evaluates to `status`. It is a macro so that static analysers
 * can see that value. */
#define FAIL(status, ...) (status_set_text(__VA_ARGS__), (status))
#define FAIL_INVALID(...) FAIL(MILLRACE_ERROR_INVALID_ARGUMENT, __VA_ARGS__)
#define FAIL_NULL(name) FAIL_INVALID("%s: `%s` is NULL", __func__, #name)
#define FAIL_HOST_MEMORY(what) FAIL(MILLRACE_ERROR_OUT_OF_MEMORY, "out of host memory for %s", what)

/* Returns the status of `call` from the enclosing function unless it is MILLRACE_OK. Use it only
 * where that function holds no lock and has nothing to free. */
#define TRY(call)                            \
    do {                                     \
        millrace_status try_status = (call); \
        if (try_status != MILLRACE_OK)       \
            return try_status;               \
    } while (0)

/* Prints a broken invariant and aborts the process. INVARIANT calls it. */
_Noreturn void status_abort(const char *file, int line, const char *condition);

/* Aborts if `condition` is false. It checks the library's own logic, never input. The condition is
 * evaluated in every build, so it may have side effects. */
#define INVARIANT(condition) ((condition) ? (void)0 : status_abort(__FILE__, __LINE__, #condition))

typedef enum log_level {
    LOG_ERROR = MILLRACE_LOG_ERROR,
    LOG_WARN = MILLRACE_LOG_WARN,
    LOG_INFO = MILLRACE_LOG_INFO,
    LOG_DEBUG = MILLRACE_LOG_DEBUG
} log_level;

/* Logs one of the library's own lines: to standard error if $MILLRACE_LOG asks for `level`, and to
 * the user's callback if that asks for `level`. Any lock may be held. */
PRINTF_LIKE(2) void log_line(log_level level, const char *format, ...);

/* Logs text that the user turned on by another switch than the log's level, such as a leak report
 * or a validation message. It goes to the callback, or without one to standard error. Any lock may
 * be held. */
void log_requested(log_level level, millrace_log_source source, const char *text);

/* Logs what a kernel printed, line by line, to the user's callback, or without one to standard
 * error. Any lock may be held. */
void log_kernel_output(const char *kernel, const char *text);

/* Appends to the string in `text`, cutting what does not fit in `size` bytes. */
PRINTF_LIKE(3) void text_append(char *text, size_t size, const char *format, ...);

#endif
