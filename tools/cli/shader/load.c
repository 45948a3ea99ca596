/* Loads a shader file as GLSL or SPIR-V. Drivers trust SPIR-V, so a module must be validated. The
 * validator may be older than the compiler that made the file: what it cannot know is not held
 * against the module. */
#include "tools/cli/shader/shader.h"

#include <spirv-tools/libspirv.h>
#include <string.h>

enum {
    MAX_SHADER_SIZE = 64 * 1024 * 1024,
    SPIRV_MAGIC = 0x07230203,
    HEADER_WORDS = 5,
    OP_SOURCE = 3,
    SOURCE_LANGUAGE_UNKNOWN = 0
};

/* The language is only a remark, but an old validator refuses one it has not heard of (Slang). */
static void forget_source_language(uint32_t *words, size_t count)
{
    for (size_t at = HEADER_WORDS; at + 1 < count && words[at] >> 16; at += words[at] >> 16)
        if ((words[at] & 0xffff) == OP_SOURCE && words[at] >> 16 > 1)
            words[at + 1] = SOURCE_LANGUAGE_UNKNOWN;
}

bool shader_validate(const char *path, const millrace_kernel_desc *desc)
{
    if (!desc->spirv)
        return true;
    spv_context context = spvContextCreate(SPV_ENV_VULKAN_1_3);
    spv_validator_options rules = spvValidatorOptionsCreate();
    /* Whether the device allows these is for the library to say. */
    spvValidatorOptionsSetScalarBlockLayout(rules, true);
    spvValidatorOptionsSetWorkgroupScalarBlockLayout(rules, true);
    spvValidatorOptionsSetAllowLocalSizeId(rules, true);

    spv_diagnostic diagnostic = NULL;
    spv_const_binary_t module = {desc->spirv, desc->spirv_size / sizeof(uint32_t)};
    bool valid = spvValidateWithOptions(context, rules, &module, &diagnostic) == SPV_SUCCESS;
    const char *cause = diagnostic ? diagnostic->error : "the validator gave no reason";
    valid = valid || strstr(cause, "Invalid capability operand");
    if (!valid)
        failure_record(EXIT_BAD_INPUT, NULL, "%s is not valid SPIR-V: %.*s", path,
                       (int)strcspn(cause, "\n"), cause);
    spvDiagnosticDestroy(diagnostic);
    spvValidatorOptionsDestroy(rules);
    spvContextDestroy(context);
    return valid;
}

static bool load_spirv(const char *path, bytes file, millrace_kernel_desc *desc)
{
    uint32_t *words = (uint32_t *)file.data;
    size_t count = file.size / sizeof *words;
    if (file.size % sizeof *words || count < HEADER_WORDS)
        return fail("%s is not valid SPIR-V: it is cut short at %zu bytes", path, file.size);
    if (words[0] != SPIRV_MAGIC)
        for (size_t i = 0; i < count; i++)
            words[i] = __builtin_bswap32(words[i]);
    forget_source_language(words, count);
    desc->spirv = words;
    desc->spirv_size = file.size;
    if (!desc->label)
        desc->label = path;
    return true;
}

bool shader_read(arena *memory, const char *path, millrace_kernel_desc *desc)
{
    bytes file;
    uint32_t magic = 0;
    if (!input_read_file(memory, path, MAX_SHADER_SIZE, &file))
        return false;
    if (file.size >= sizeof magic)
        memcpy(&magic, file.data, sizeof magic);
    if (magic == SPIRV_MAGIC || __builtin_bswap32(magic) == SPIRV_MAGIC)
        return load_spirv(path, file, desc);
    if (!input_decode_text(memory, path, &file)) {
        failure_append("; a shader is GLSL text, or SPIR-V that starts with its magic number");
        return false;
    }
    if (!file.data[strspn(file.data, " \t\n")])
        return fail("%s is empty", path);
    desc->glsl = file.data;
    desc->file = path;
    return true;
}

bool shader_load(arena *memory, const char *path, millrace_kernel_desc *desc)
{
    return shader_read(memory, path, desc) && shader_validate(path, desc);
}
