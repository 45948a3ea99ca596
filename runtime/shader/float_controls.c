/* Adds the execution mode SignedZeroInfNanPreserve to a module, for
 * MILLRACE_KERNEL_PRESERVE_INF_NAN. Without that mode, a driver may assume that every float is
 * finite. A module cannot simply always have it, because a device need not offer it. */
#include "runtime/shader/passes.h"

#include <string.h>

#define HEAD(opcode, words) ((uint32_t)(words) << SpvWordCountShift | (opcode))

enum {
    VERSION_WITH_FLOAT_CONTROLS = 0x10400, /* an older module needs the extension */
    EXTENSION_WORDS = 7,
    MOST_NEW_WORDS = 2 + EXTENSION_WORDS + 3 * 4
};

/* Returns the widths that the module has floats of, and does not yet preserve. They are 16, 32 and
 * 64, so each is its own bit. */
static uint32_t undeclared_widths(const module *code)
{
    uint32_t used = 0, declared = 0;
    EACH_INSTRUCTION (code, at) {
        /* A float with an encoding, such as bf16, is not among those that the mode covers. */
        if (opcode_of(at) == SpvOpTypeFloat && length_of(at) == 3)
            used |= word_of(at, 2);
        if (opcode_of(at) == SpvOpExecutionMode && word_of(at, 1) == word_of(code->entry, 2) &&
            word_of(at, 2) == SpvExecutionModeSignedZeroInfNanPreserve)
            declared |= word_of(at, 3);
    }
    return used & ~declared;
}

static uint32_t offered_widths(const feature_set *offered)
{
    return 16 * offered->has[FEATURE_shaderSignedZeroInfNanPreserveFloat16] |
           32 * offered->has[FEATURE_shaderSignedZeroInfNanPreserveFloat32] |
           64 * offered->has[FEATURE_shaderSignedZeroInfNanPreserveFloat64];
}

static uint32_t *append(uint32_t *end, const uint32_t *words, size_t count)
{
    memcpy(end, words, count * sizeof *words);
    return end + count;
}

millrace_status float_controls_declare(const module *code, const feature_set *offered, arena *kept,
                                       shader *result)
{
    uint32_t widths = undeclared_widths(code) & offered_widths(offered);
    /* A module with the second extension for float controls makes its own choices, which SPIR-V
     * does not allow beside this mode. */
    if (widths == 0 || result->needs.has[FEATURE_shaderFloatControls2])
        return MILLRACE_OK;

    /* A module has its capabilities first, then its extensions, and its modes after its entries. */
    instruction extensions = code->first, modes = code->entry;
    while (opcode_of(extensions) == SpvOpCapability)
        extensions += length_of(extensions);
    while (modes < code->end && opcode_of(modes) == SpvOpEntryPoint)
        modes += length_of(modes);

    uint32_t *words;
    TRY(ALLOCATE(kept, words, result->word_count + MOST_NEW_WORDS));
    uint32_t *end = append(words, result->words, (size_t)(extensions - result->words));
    end = append(end, (uint32_t[]){HEAD(SpvOpCapability, 2), SpvCapabilitySignedZeroInfNanPreserve},
                 2);
    if (result->spirv_version < VERSION_WITH_FLOAT_CONTROLS) {
        uint32_t extension[EXTENSION_WORDS] = {HEAD(SpvOpExtension, EXTENSION_WORDS)};
        memcpy(extension + 1, "SPV_KHR_float_controls", sizeof "SPV_KHR_float_controls");
        end = append(end, extension, EXTENSION_WORDS);
    }
    end = append(end, extensions, (size_t)(modes - extensions));
    for (uint32_t width = 16; width <= 64; width *= 2) {
        const uint32_t mode[] = {HEAD(SpvOpExecutionMode, 4), word_of(code->entry, 2),
                                 SpvExecutionModeSignedZeroInfNanPreserve, width};
        if (widths & width)
            end = append(end, mode, COUNT_OF(mode));
    }
    end = append(end, modes, (size_t)(code->end - modes));
    result->words = words;
    result->word_count = (size_t)(end - words);
    return MILLRACE_OK;
}
