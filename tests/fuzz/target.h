/* What libFuzzer calls in a target. A broken promise aborts, which it reports like a crash. */
#ifndef TESTS_FUZZ_TARGET_H
#define TESTS_FUZZ_TARGET_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition)                                                          \
    do {                                                                            \
        if (!(condition)) {                                                         \
            fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition); \
            abort();                                                                \
        }                                                                           \
    } while (0)

/* Returns a copy with a zero byte after it, for the caller to free. */
static inline char *terminated_copy(const uint8_t *data, size_t size)
{
    char *copy = calloc(size + 1, 1);
    REQUIRE(copy);
    memcpy(copy, data, size);
    return copy;
}

/* Reads every byte, so that the sanitizer checks that they are there. */
static inline void touch(const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        (void)((const volatile char *)data)[i];
}

static inline void touch_text(const char *text)
{
    if (text)
        touch(text, strlen(text) + 1);
}

#endif
