/* From a description to SPIR-V. Nothing here depends on the entry point or the constants, so one
 * result serves every specialization of a shader. */
#ifndef RUNTIME_SHADER_SOURCE_H
#define RUNTIME_SHADER_SOURCE_H

#include "runtime/shader/arena.h"

enum {
    SOURCE_LARGEST_MIB = 32, /* of a module, or of a GLSL text with all that it includes */
    SOURCE_LARGEST_SIZE = SOURCE_LARGEST_MIB << 20
};

typedef struct source_output {
    uint32_t *words; /* in the host's byte order, and not yet checked */
    size_t word_count;
    const char **files; /* each file that was read, once, in the order of reading */
    size_t file_count;
} source_output;

typedef struct source_bytes {
    const unsigned char *data;
    size_t size;
} source_bytes;

/* The output lives in `kept`. */
millrace_status source_to_spirv(const millrace_kernel_desc *desc, arena *kept,
                                source_output *output);

/* text.c */
millrace_status source_read_file(const char *path, arena *memory, source_bytes *bytes);

/* Gives UTF-8 with no byte order mark and a plain newline at the end of every line. */
millrace_status source_clean_text(const char *name, source_bytes raw, arena *memory,
                                  const char **text);

/* Returns where the preprocessor line `#first second` starts, outside comments, or NULL. */
const char *source_find_directive(const char *text, const char *first, const char *second);

/* groups.c */
millrace_status source_flatten_groups(arena *scratch, arena *kept, source_output *output);

/* What a compilation read and said, besides its output. It lives in `scratch`. */
typedef struct source_record {
    const struct includes *includes;
    const char *warnings;
} source_record;

/* glsl.c: `text` is clean. */
millrace_status source_compile_glsl(const millrace_kernel_desc *desc, const char *text,
                                    arena *scratch, arena *kept, source_output *output,
                                    source_record *record);

/* What messages call the description's GLSL. */
static inline const char *source_name(const millrace_kernel_desc *desc)
{
    return desc->file && desc->file[0] ? desc->file : "<glsl>";
}

#endif
