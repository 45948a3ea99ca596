/* Stands in for the GLSL compiler in a build with GLSL=0, which links the library with --wrap for
 * it. It knows the fixture's two kernels, and skips a test that needs any other. */
#include "runtime/cache.h"
#include "runtime/shader/source.h"
#include "tests/support/fixture.h"

static const uint32_t add_words[] =
#include "tests/support/add.inc"
    ;

static const uint32_t assign_words[] =
#include "tests/support/assign.inc"
    ;

millrace_status __wrap_source_compile_glsl(const millrace_kernel_desc *desc, const char *text,
                                           arena *scratch, arena *kept, source_output *output,
                                           source_record *record)
{
    (void)scratch;
    (void)record; /* Only the cache reads it. */
    bool adds = strcmp(text, add_source) == 0;
    if ((!adds && strcmp(text, assign_source) != 0) || desc->define_count > 0 || cache_is_on())
        test_skip("it needs the GLSL compiler, which this build lacks");
    return source_to_spirv(
        MILLRACE_DESC(millrace_kernel_desc, .spirv = adds ? add_words : assign_words,
                      .spirv_size = adds ? sizeof add_words : sizeof assign_words),
        kept, output);
}
