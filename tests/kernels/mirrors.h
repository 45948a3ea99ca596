/* Views for the tests of indexing and sorting, each with a copy of its whole buffer on the host. A
 * test writes what it expects into that copy, so a stray write anywhere in the buffer fails it. */
#ifndef TESTS_KERNELS_MIRRORS_H
#define TESTS_KERNELS_MIRRORS_H

#include "tests/kernels/arrays.h"

typedef struct mirror {
    millrace_view view;
    size_t count, element_size;
    size_t size; /* of the buffer */
    unsigned char *bytes;
} mirror;

typedef enum mirror_layout {
    ALIGNED,    /* row-major, from a multiple of 16 elements */
    MISALIGNED, /* row-major, from an odd element */
    TANGLED     /* column-major, with gaps, and backward on the first axis */
} mirror_layout;

uint64_t mirror_random(void);

/* Makes a view of random bits. They reach the device with mirror_put. */
mirror mirror_new(const fixture *f, millrace_dtype dtype, millrace_array shape,
                  mirror_layout layout);

/* Returns the host's element that has this row-major index. */
void *mirror_at(const mirror *m, size_t index);

/* These take an element of up to 8 bytes as an integer, which is cut short or sign-extended. */
void mirror_set(const mirror *m, size_t index, int64_t value);
int64_t mirror_integer(const mirror *m, size_t index);

/* Writes the buffer, and returns the view. */
millrace_view mirror_put(const mirror *m);

/* Checks that the device's buffer equals the host's, and frees the latter. */
void mirror_expect(mirror *m);

/* Returns whether the device can store elements of the dtype, and reports a skip if not. */
bool can_store_dtype(const fixture *f, millrace_dtype dtype);

#endif
