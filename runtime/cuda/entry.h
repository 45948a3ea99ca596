/* Reads what PTX or a cubin declares of one entry. The driver trusts a launch to match that, so
 * Millrace must check it. Both readers take any bytes at all. */
#ifndef RUNTIME_CUDA_ENTRY_H
#define RUNTIME_CUDA_ENTRY_H

#include "runtime/shader/source.h"

enum {
    /* The most bytes that an entry's parameters may have, which every CUDA device allows. */
    CUDA_PARAMETER_BYTES = 4096,
    CUDA_MOST_PARAMETERS = 512
};

typedef struct cuda_entry {
    const char *name;
    uint32_t architecture; /* 90 for sm_90 */
    char suffix;           /* 'a' for sm_90a, 'f' for sm_100f, or 0 */
    uint32_t parameter_count;
    uint32_t parameter_sizes[CUDA_MOST_PARAMETERS];
    uint64_t parameter_bytes;   /* with the padding between them */
    uint64_t shared_size;       /* of static shared memory */
    uint32_t required_block[3]; /* zero if any block size will do */
    uint64_t most_threads;      /* in a block; 0 if it states no bound */
    uint32_t registers;         /* the most for each thread; 0 if that is left to the driver */
    bool has_clusters;
    uint32_t version[2]; /* of PTX: major and minor */
    size_t body;         /* in PTX, the offset of the brace that opens the entry's body */
} cuda_entry;

/* These fill the zeroed `entry` for the one called `name`, or with NULL for the code's only one.
 * They return COMPILE for damaged code, and what cuda_fail_entry does. */
millrace_status ptx_read_entry(const char *text, const char *name, arena *kept, cuda_entry *entry);
millrace_status cubin_read_entry(source_bytes bytes, const char *name, arena *kept,
                                 cuda_entry *entry);

/* Refuses `name`, which may be NULL, for code whose entries are in the list `known`. */
static inline millrace_status cuda_fail_entry(const char *name, const char *known)
{
    if (!*known)
        return FAIL(MILLRACE_ERROR_COMPILE, "the CUDA code has no entry");
    if (!name)
        return FAIL_INVALID("the CUDA code has several entries, so name one: %s", known);
    return FAIL_INVALID("the CUDA code has no entry \"%s\"; it has %s", name, known);
}

#endif
