/* Supplies the few functions of POSIX's C library that we use and mingw-w64 lacks. The build puts
 * this header before every source file on Windows. */
#ifndef RUNTIME_BASE_SYSTEM_LIBC_WINDOWS_H
#define RUNTIME_BASE_SYSTEM_LIBC_WINDOWS_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* These are macros, so that they also replace the functions where a newer mingw-w64 has them. */
#define flockfile _lock_file
#define funlockfile _unlock_file
#define ftrylockfile(stream) (-1) /* There is no such call, so the lock counts as taken. */
#define stpcpy libc_stpcpy
#define strndup libc_strndup
#define strcasestr libc_strcasestr

static inline char *libc_stpcpy(char *to, const char *from)
{
    size_t length = strlen(from);
    return (char *)memcpy(to, from, length + 1) + length;
}

static inline char *libc_strndup(const char *text, size_t most)
{
    size_t length = strnlen(text, most);
    char *copy = calloc(length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

static inline char *libc_strcasestr(const char *text, const char *part)
{
    for (size_t length = strlen(part); _strnicmp(text, part, length) != 0; text++) {
        if (!*text)
            return NULL;
    }
    return (char *)text;
}

#endif
