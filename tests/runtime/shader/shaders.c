/* Results stay reachable from static storage, so that a test need not release them to be clean
 * under a leak checker. */
#include "tests/runtime/shader/shaders.h"

#include <spirv-tools/libspirv.h>
#include <stdlib.h>

static const void *volatile held[256];
static size_t held_count;

static void hold(const void *result)
{
    ck_assert_uint_lt(held_count, COUNT_OF(held));
    held[held_count++] = result;
}

static millrace_status build_or_skip(const millrace_kernel_desc *desc, const shader **code)
{
    millrace_status status = shader_build(desc, code);
#ifdef MILLRACE_NO_GLSL
    if (status == MILLRACE_ERROR_UNSUPPORTED && strstr(millrace_last_error(), "GLSL=0"))
        test_skip("this build has no GLSL compiler");
#endif
    return status;
}

const shader *build(const millrace_kernel_desc *desc)
{
    const shader *code;
    OK(build_or_skip(desc, &code));
    hold(code);
    return code;
}

millrace_status try_build(const millrace_kernel_desc *desc)
{
    const shader *code;
    millrace_status status = build_or_skip(desc, &code);
    shader_release(code);
    return status;
}

const millrace_reflection *reflect_glsl(const char *text)
{
    return &build(KERNEL(.glsl = text))->reflection;
}

#ifdef MILLRACE_NO_VALIDATOR

millrace_kernel_desc *assemble(const char *text)
{
    (void)text;
    test_skip("it needs the assembler of SPIRV-Tools, which this build lacks");
}

void expect_valid(const shader *code)
{
    (void)code;
    test_skip_case("validating a module: this build has no SPIRV-Tools");
}
#else

millrace_kernel_desc *assemble(const char *text)
{
    spv_context context = spvContextCreate(SPV_ENV_UNIVERSAL_1_3);
    spv_binary binary = NULL;
    spv_diagnostic problem = NULL;
    spv_result_t result = spvTextToBinaryWithOptions(context, text, strlen(text),
                                                     SPV_TEXT_TO_BINARY_OPTION_PRESERVE_NUMERIC_IDS,
                                                     &binary, &problem);
    spvContextDestroy(context);
    ck_assert_msg(result == SPV_SUCCESS, "%s", problem ? problem->error : "no module");
    hold(binary);

    millrace_kernel_desc *desc = malloc(sizeof *desc);
    ck_assert_ptr_nonnull(desc);
    *desc = *KERNEL(.spirv = binary->code, .spirv_size = binary->wordCount * sizeof(uint32_t));
    hold(desc);
    return desc;
}

void expect_valid(const shader *code)
{
    spv_context context = spvContextCreate(SPV_ENV_VULKAN_1_2);
    spv_diagnostic problem = NULL;
    spv_result_t result = spvValidateBinary(context, code->words, code->word_count, &problem);
    spvContextDestroy(context);
    ck_assert_msg(result == SPV_SUCCESS, "%s", problem ? problem->error : "no reason");
}
#endif

const millrace_resource *resource_named(const millrace_reflection *reflection, const char *name)
{
    for (size_t i = 0; i < reflection->resource_count; i++) {
        if (strcmp(reflection->resources[i]->name, name) == 0)
            return reflection->resources[i];
    }
    ck_abort_msg("there is no resource \"%s\"", name);
    return NULL;
}

const char *joined(const char *const *names, size_t count)
{
    static char text[1024];
    text[0] = '\0';
    for (size_t i = 0; i < count; i++)
        text_append(text, sizeof text, "%s%s", i ? " " : "", names[i]);
    return text;
}
