/* Compiled GLSL in the cache. */
#ifndef RUNTIME_SHADER_CACHED_H
#define RUNTIME_SHADER_CACHED_H

#include "runtime/cache.h"
#include "runtime/shader/includes.h"

typedef struct cached_shader {
    cache_bytes spirv;
    const char *warnings;
    digest included; /* of the paths and texts that the requests led to */
    size_t request_count;
    include_request requests[INCLUDES_MOST];
} cached_shader;

/* As source_compile_glsl, which it calls only on a miss. */
millrace_status cached_compile_glsl(const millrace_kernel_desc *desc, const char *text,
                                    arena *scratch, arena *kept, source_output *output);

/* Reads an entry's payload, which may be any bytes. The result points into them. */
bool cached_parse_shader(cache_bytes payload, cached_shader *result);

#endif
