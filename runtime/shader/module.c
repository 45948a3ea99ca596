/* Checks a SPIR-V module's structure, and builds the index of its ids, names and decorations. */
#include "runtime/shader/module.h"

#include "runtime/base/arithmetic.h"
#include "runtime/base/text.h"

#include <string.h>

enum {
    LARGEST_ID_BOUND = 4194303, /* SPIR-V's universal limit */
    LONGEST_STRING = 4096,      /* four times GLSL's longest name; bounds the cost of comparing */
    OLDEST_VERSION = 0x10000,
    NEWEST_VERSION = 0x10600
};

millrace_status module_string(instruction at, uint32_t index, const char **text)
{
    size_t room = index < length_of(at) ? (length_of(at) - index) * sizeof *at : 0;
    if (room == 0 || !memchr(at + index, 0, room < LONGEST_STRING ? room : LONGEST_STRING))
        return FAIL_DAMAGED("a name has no end within its instruction or %d bytes", LONGEST_STRING);
    if (!text_is_utf8((const char *)(at + index)))
        return FAIL_DAMAGED("a name is not UTF-8");
    *text = (const char *)(at + index);
    return MILLRACE_OK;
}

bool module_scalar_dtype(instruction type, millrace_dtype *dtype)
{
    static const millrace_dtype floats[] = {MILLRACE_F16, MILLRACE_F32, MILLRACE_F64};
    static const millrace_dtype integers[2][4] = {
        {MILLRACE_U8, MILLRACE_U16, MILLRACE_U32, MILLRACE_U64},
        {MILLRACE_I8, MILLRACE_I16, MILLRACE_I32, MILLRACE_I64}};
    *dtype = MILLRACE_BOOL32;
    for (unsigned i = 0; i < COUNT_OF(integers[0]); i++) {
        if (word_of(type, 2) != 8u << i)
            continue;
        if (opcode_of(type) == SpvOpTypeInt)
            *dtype = integers[word_of(type, 3) != 0][i];
        else if (opcode_of(type) == SpvOpTypeFloat && i > 0 && length_of(type) == 3)
            *dtype = floats[i - 1];
        else if (opcode_of(type) == SpvOpTypeFloat && i == 1 && type[3] == ENCODING_BFLOAT16)
            *dtype = MILLRACE_BF16;
    }
    return *dtype != MILLRACE_BOOL32 || opcode_of(type) == SpvOpTypeBool;
}

static millrace_status check_header(const uint32_t *words, size_t word_count)
{
    if (word_count < SPIRV_HEADER_WORDS)
        return FAIL_DAMAGED("it ends within its header");
    uint32_t version = words[SPIRV_VERSION_WORD], id_bound = words[SPIRV_ID_BOUND_WORD];
    if (version < OLDEST_VERSION || version > NEWEST_VERSION || (version & 0xFF) != 0)
        return FAIL_DAMAGED("its version is 0x%x, and only 1.0 to 1.6 are known", version);
    if (id_bound > LARGEST_ID_BOUND)
        return FAIL_DAMAGED("it claims %u ids; the most is %d", id_bound, LARGEST_ID_BOUND);
    return MILLRACE_OK;
}

/* Counts the instructions, and checks that they and the functions are whole, which makes them safe
 * to walk. */
static millrace_status count_instructions(const module *code, size_t *count)
{
    bool in_function = false;
    EACH_INSTRUCTION (code, at) {
        size_t position = (size_t)(at - code->first) + SPIRV_HEADER_WORDS;
        if (length_of(at) == 0 || length_of(at) > (size_t)(code->end - at))
            return FAIL_DAMAGED("the instruction at word %zu claims %u words, and %td are left",
                                position, length_of(at), code->end - at);
        if (opcode_of(at) == SpvOpFunction || opcode_of(at) == SpvOpFunctionEnd) {
            if (in_function == (opcode_of(at) == SpvOpFunction))
                return FAIL_DAMAGED("functions overlap at word %zu", position);
            in_function = !in_function;
        }
        ++*count;
    }
    return in_function ? FAIL_DAMAGED("it ends within a function") : MILLRACE_OK;
}

static bool declares_type(instruction at)
{
    switch (opcode_of(at)) {
    case OP_TYPE_COOPERATIVE_MATRIX:
    case OP_TYPE_TENSOR_LAYOUT:
    case OP_TYPE_TENSOR_VIEW:
        return true;
    default:
        return opcode_of(at) >= SpvOpTypeVoid && opcode_of(at) <= SpvOpTypePipe;
    }
}

/* Returns which word holds the instruction's result id, or 0 if it has none that matters here. This
 * needs no table of opcodes: an instruction whose first operand is a type has a result, which also
 * holds for opcodes that are newer than this code. */
static uint32_t result_index(const module *code, instruction at)
{
    if (declares_type(at) || opcode_of(at) == SpvOpExtInstImport)
        return 1;
    if (opcode_of(at) == SpvOpTypeForwardPointer)
        return 0;
    return declares_type(module_operand(code, at, 1)->at) ? 2 : 0;
}

static millrace_status define(module *code, instruction at)
{
    uint32_t index = result_index(code, at);
    if (index == 0)
        return opcode_of(at) == SpvOpVariable ? FAIL_DAMAGED("a variable has no type")
                                              : MILLRACE_OK;
    uint32_t id = word_of(at, index);
    if (id == 0 || id >= code->id_bound)
        return FAIL_DAMAGED("it defines id %u, and its bound is %u", id, code->id_bound);
    if (code->index_of_id[id] != 0)
        return FAIL_DAMAGED("it defines id %u twice", id);

    definition *added = &code->definitions[code->definition_count++];
    *added = (definition){.at = at, .name = ""};
    code->index_of_id[id] = (uint32_t)code->definition_count;
    if (opcode_of(at) == SpvOpTypeStruct)
        TRY(ALLOCATE(code->scratch, added->members, length_of(at) - 2));
    return MILLRACE_OK;
}

static void decorate(module *code, definition *target, uint32_t decoration, uint32_t value)
{
    switch (decoration) {
    case SpvDecorationSpecId:
        if (!target->has_constant_id)
            target->constant_id = value;
        target->has_more_ids |=
            target->constant_id != target->last_constant_id && target->has_constant_id;
        target->last_constant_id = value;
        target->has_constant_id = true;
        break;
    case SpvDecorationBlock:
        target->is_block = true;
        break;
    case SpvDecorationBufferBlock:
        target->is_buffer_block = true;
        break;
    case SpvDecorationArrayStride:
        target->array_stride = value;
        break;
    case SpvDecorationBuiltIn:
        if (value == SpvBuiltInWorkgroupSize)
            code->workgroup_size = target;
        break;
    case SpvDecorationBinding:
        target->binding = value;
        target->has_binding = true;
        break;
    case SpvDecorationDescriptorSet:
        target->set = value;
        break;
    default:
        break;
    }
}

static millrace_status annotate_member(const definition *owner, instruction at)
{
    uint32_t index = word_of(at, 2);
    if (!owner->members || index >= length_of(owner->at) - 2) {
        /* Optimisers leave the names of members that they have removed. */
        return opcode_of(at) == SpvOpMemberName
                   ? MILLRACE_OK
                   : FAIL_DAMAGED("id %u has no member %u", word_of(at, 1), index);
    }
    member_decorations *member = &owner->members[index];
    if (opcode_of(at) == SpvOpMemberName)
        return module_string(at, 3, &member->name);
    if (word_of(at, 3) == SpvDecorationOffset) {
        member->offset = word_of(at, 4);
        member->has_offset = true;
    }
    if (word_of(at, 3) == SpvDecorationMatrixStride)
        member->matrix_stride = word_of(at, 4);
    member->row_major |= word_of(at, 3) == SpvDecorationRowMajor;
    return MILLRACE_OK;
}

static millrace_status add_name(const module *code, definition *target, instruction at)
{
    if (!is_constant(target) || !target->name[0])
        return module_string(at, 2, &target->name);
    copy_name *added;
    TRY(ALLOCATE(code->scratch, added, 1));
    added->earlier = target->copies;
    target->copies = added;
    return module_string(at, 2, &added->name);
}

static millrace_status annotate(module *code, instruction at)
{
    definition *target = module_operand(code, at, 1);
    bool is_defined = target >= code->definitions;
    switch (opcode_of(at)) {
    case SpvOpName:
        return is_defined ? add_name(code, target, at) : MILLRACE_OK;
    case SpvOpDecorate:
        if (is_defined)
            decorate(code, target, word_of(at, 2), word_of(at, 3));
        return MILLRACE_OK;
    case SpvOpMemberName:
    case SpvOpMemberDecorate:
        return annotate_member(target, at);
    default:
        return MILLRACE_OK;
    }
}

millrace_status module_index(const uint32_t *words, size_t word_count, arena *scratch, module *code)
{
    static const uint32_t nothing[] = {0};
    const definition blank = {.at = nothing, .name = ""};

    TRY(check_header(words, word_count));
    *code = (module){.scratch = scratch,
                     .first = words + SPIRV_HEADER_WORDS,
                     .end = words + word_count,
                     .id_bound = words[SPIRV_ID_BOUND_WORD]};
    size_t count = 0;
    TRY(count_instructions(code, &count));
    TRY(ALLOCATE(scratch, code->index_of_id, code->id_bound));
    TRY(ALLOCATE(scratch, code->definitions, smaller(count, code->id_bound) + 2));
    *code->definitions++ = blank;
    EACH_INSTRUCTION (code, at)
        TRY(define(code, at));
    code->definitions[code->definition_count] = blank;
    EACH_INSTRUCTION (code, at)
        TRY(annotate(code, at));
    return MILLRACE_OK;
}
