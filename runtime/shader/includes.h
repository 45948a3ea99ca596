/* Finds and reads the files that one GLSL text includes, within limits that end any cycle. */
#ifndef RUNTIME_SHADER_INCLUDES_H
#define RUNTIME_SHADER_INCLUDES_H

#include "runtime/shader/source.h"

enum {
    INCLUDES_DEEPEST = 64,
    INCLUDES_MOST = 4096 /* #include lines followed, in all */
};

/* An #include line, as includes_follow takes it. */
typedef struct include_request {
    const char *name;
    const char *from;
    size_t depth;
} include_request;

typedef struct file_identity {
    uint64_t device, inode;
} file_identity;

typedef struct includes {
    const millrace_kernel_desc *desc;
    arena *scratch;
    /* One of each for each #include, so with repeats. */
    include_request requests[INCLUDES_MOST];
    const char *paths[INCLUDES_MOST];
    const char *texts[INCLUDES_MOST];
    size_t count;
    size_t total_size;
    const char *open[INCLUDES_DEEPEST + 1]; /* the files that are being read, by depth */
    file_identity once[INCLUDES_MOST];      /* the files that have said #pragma once */
    size_t once_count;
} includes;

/* Follows an #include of `name` in the file `from`. `depth` is 1 for the main text's. */
millrace_status includes_follow(includes *state, const char *name, const char *from, size_t depth,
                                const char **path, const char **text);

/* Adds the included files to the output's list. */
millrace_status includes_list(const includes *state, arena *kept, source_output *output);

#endif
