/* Makes a specialization constant whose default is made of other constants settable on its own.
 *
 * SPIR-V has no such constant, and the GLSL compiler emits invalid code for one. For `B = A` it
 * puts both constant ids on one instruction, which leaves no way to tell the uses of B from those
 * of A. For `B = 2 * A` it puts B's id on an OpSpecConstantOp, where drivers ignore it. The first
 * form is turned into the second in the GLSL, and the second into a plain constant in the
 * SPIR-V. */
#include "runtime/shader/number.h"
#include "runtime/shader/passes.h"
#include "runtime/shader/source.h"
#include "runtime/shader/tokens.h"

#include <string.h>

bool defaults_are_fused(const module *code, const definition *candidate)
{
    if (candidate->constant_id != candidate->last_constant_id)
        return true;
    /* In `const int twice = 2 * A; ... B = twice`, B looks like a copy but has the id. Only the
     * selection that source_separate_constants writes is sure to belong to one declaration. */
    instruction at = candidate->at;
    return is_computed_constant(candidate) && candidate->copies &&
           !(word_of(at, 3) == SpvOpSelect &&
             opcode_of(module_operand(code, at, 4)->at) == SpvOpConstantFalse);
}

millrace_status source_has_fused_constants(const source_output *output, arena *scratch, bool *found)
{
    module code;
    *found = false;
    TRY(module_index(output->words, output->word_count, scratch, &code));
    EACH_DEFINITION (&code, each)
        *found |= defaults_are_fused(&code, each);
    return MILLRACE_OK;
}

/* Copies `length` bytes to `to` + `size` unless `to` is NULL, and returns the new size. */
static size_t put(char *to, size_t size, const char *from, size_t length)
{
    if (to)
        memcpy(to + size, from, length);
    return size + length;
}

/* Copies `text`, with `false ? T(0) :` put after the `=` of each `constant_id ...) const T name =`.
 * Returns the copy's length. With `to` NULL it only measures. */
static size_t copy_with_selections(char *to, const char *text)
{
    size_t size = 0;
    const char *copied = text;
    bool follows_id = false;
    token type = {0}, name = {0};
    EACH_TOKEN(text, each)
    {
        if (follows_id && token_is(each, "=") && type.is_word && name.is_word) {
            size = put(to, size, copied, (size_t)(each.start + 1 - copied));
            size = put(to, size, " false ? ", strlen(" false ? "));
            size = put(to, size, type.start, type.length);
            size = put(to, size, "(0) :", strlen("(0) :"));
            copied = each.start + 1;
            follows_id = false;
        }
        follows_id = token_is(each, "constant_id") || (follows_id && !token_is(each, "; #"));
        type = name;
        name = each;
    }
    return put(to, size, copied, strlen(copied));
}

millrace_status source_separate_constants(arena *scratch, const char **text)
{
    char *copy;
    TRY(ALLOCATE(scratch, copy, copy_with_selections(NULL, *text) + 1));
    copy_with_selections(copy, *text);
    *text = copy;
    return MILLRACE_OK;
}

/* Writes the OpSpecConstant that has a computed constant's id and value. Returns its length, which
 * is at most that of an OpSpecConstantOp with one operand. */
static uint32_t write_plain_constant(const module *code, const definition *computed, uint32_t *to)
{
    instruction type = module_type_of(code, computed);
    millrace_dtype dtype = computed->value->dtype;
    uint64_t bits = computed->value->lanes[0];
    if (opcode_of(type) == SpvOpTypeInt && word_of(type, 3))
        bits = (uint64_t)number_sign_extend(dtype, bits);
    uint32_t opcode = SpvOpSpecConstant, length = dtype_bytes(dtype) == sizeof bits ? 5 : 4;
    if (dtype == MILLRACE_BOOL32) {
        opcode = bits ? SpvOpSpecConstantTrue : SpvOpSpecConstantFalse;
        length = 3;
    }
    const uint32_t words[] = {length << SpvWordCountShift | opcode, computed->at[1],
                              computed->at[2], (uint32_t)bits, (uint32_t)(bits >> 32)};
    memcpy(to, words, length * sizeof *words);
    return length;
}

millrace_status defaults_freeze(const module *code, arena *kept, shader *result)
{
    uint32_t *words;
    TRY(ALLOCATE(kept, words, result->word_count));
    memcpy(words, result->words, SPIRV_HEADER_WORDS * sizeof *words);
    size_t count = SPIRV_HEADER_WORDS;
    EACH_INSTRUCTION (code, at) {
        const definition *defined = module_operand(code, at, 2);
        const definition *decorated = module_operand(code, at, 1);
        if (defined->at == at && is_computed_constant(defined) && defined->value) {
            count += write_plain_constant(code, defined, words + count);
            continue;
        }
        /* A default that has no value here, such as a division by zero, is left to the driver.
         * Its constant loses its id, and is not listed. */
        if (opcode_of(at) == SpvOpDecorate && word_of(at, 2) == SpvDecorationSpecId &&
            is_computed_constant(decorated) && !decorated->value)
            continue;
        memcpy(words + count, at, length_of(at) * sizeof *at);
        count += length_of(at);
    }
    result->words = words;
    result->word_count = count;
    return MILLRACE_OK;
}
