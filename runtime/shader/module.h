/* Indexes a SPIR-V module, which is not trusted, so that any question about it is safe to ask.
 *
 * A word past an instruction's end reads as 0, and an id that nothing defines gives a blank
 * definition. The passes over the index (passes.h) therefore check meaning, never bounds. */
#ifndef RUNTIME_SHADER_MODULE_H
#define RUNTIME_SHADER_MODULE_H

#include "runtime/base/dtype.h"
#include "runtime/shader/arena.h"
#include "runtime/shader/spirv.h"

#define FAIL_DAMAGED(...) FAIL(MILLRACE_ERROR_COMPILE, "the SPIR-V is damaged: " __VA_ARGS__)

/* Points at an instruction's first word. */
typedef const uint32_t *instruction;

static inline uint32_t opcode_of(instruction at)
{
    return at[0] & SpvOpCodeMask;
}

/* Returns the instruction's length in words. */
static inline uint32_t length_of(instruction at)
{
    return at[0] >> SpvWordCountShift;
}

/* Returns word `index` of an instruction, or 0 if the instruction is shorter. */
static inline uint32_t word_of(instruction at, uint32_t index)
{
    return index < length_of(at) ? at[index] : 0;
}

/* The name and the decorations of one member of a struct type. */
typedef struct member_decorations {
    const char *name;
    uint32_t offset;
    uint32_t matrix_stride;
    bool has_offset;
    bool row_major;
} member_decorations;

/* A further name of a constant. The GLSL compiler gives a constant the name of each `const` that
 * copies it, after its own. */
typedef struct copy_name {
    const char *name;
    const struct copy_name *earlier;
} copy_name;

/* One id: the instruction that defines it, its decorations, and what the passes have found. */
typedef struct definition {
    instruction at;
    const char *name;
    const copy_name *copies;     /* of a constant, the latest first */
    member_decorations *members; /* of a struct type */
    uint32_t set;
    uint32_t binding;
    uint32_t constant_id;
    uint32_t last_constant_id; /* the same, unless it is decorated with several */
    uint32_t array_stride;
    bool has_binding;
    bool has_constant_id;
    bool has_more_ids; /* it has others between those two */
    bool is_block;
    bool is_buffer_block;

    bool sizes_workgroup;     /* it is a constant that gives the workgroup's size along an axis */
    bool used;                /* by the entry point's call graph */
    bool indexed_dynamically; /* somewhere, its outermost index is not a constant */
    uint8_t access;           /* MILLRACE_ACCESS_... */
    struct origin *origins;   /* the values that it is derived from; see access.c */
    const struct constant_value *value; /* NULL unless it is a scalar or vector that is known */
    const struct layout *layout;        /* NULL unless it is a type whose size is known */
} definition;

typedef struct module {
    arena *scratch; /* lasts as long as the index */
    instruction first;
    instruction end;
    uint32_t id_bound;
    uint32_t *index_of_id; /* by id: 1 + its index in `definitions`, or 0 if it is undefined */
    /* The definitions, in the module's order. A blank one stands before the first and after the
     * last. */
    definition *definitions;
    size_t definition_count;
    uint32_t descriptor_count; /* the caller's length for arrays of descriptors that have none */
    size_t entry_count;        /* entry points of every shader stage */
    instruction entry;         /* the chosen OpEntryPoint */
    const definition *workgroup_size; /* the constant decorated as WorkgroupSize, or NULL */
    instruction local_size;           /* the entry point's LocalSize or LocalSizeId, or NULL */
} module;

#define EACH_INSTRUCTION(code, at) \
    for (instruction at = (code)->first; (at) < (code)->end; (at) += length_of(at))

#define EACH_DEFINITION(code, each) \
    for (definition * (each) = (code)->definitions; (each)->at[0] != 0; (each)++)

/* Builds the index of a module in `scratch`. `words` are in the host's byte order, and must outlive
 * the index, whose names point into them. Returns COMPILE for a damaged module. */
millrace_status module_index(const uint32_t *words, size_t word_count, arena *scratch,
                             module *code);

/* Returns the definition of the id in word `index` of an instruction. It is never NULL. */
static inline definition *module_operand(const module *code, instruction at, uint32_t index)
{
    uint32_t id = word_of(at, index);
    return code->definitions - 1 + (id < code->id_bound ? code->index_of_id[id] : 0);
}

/* Returns the instruction that declares a value's type. */
static inline instruction module_type_of(const module *code, const definition *value)
{
    return module_operand(code, value->at, 1)->at;
}

/* Returns the definition of the type that a variable holds. */
static inline const definition *module_pointee(const module *code, const definition *variable)
{
    return module_operand(code, module_type_of(code, variable), 3);
}

/* Whether `candidate` is a variable of the storage class `storage`. */
static inline bool is_variable_in(const definition *candidate, SpvStorageClass storage)
{
    return opcode_of(candidate->at) == SpvOpVariable && word_of(candidate->at, 3) == storage;
}

/* Whether `candidate` is a constant or a specialization constant. */
static inline bool is_constant(const definition *candidate)
{
    uint32_t opcode = opcode_of(candidate->at);
    return opcode >= SpvOpConstantTrue && opcode <= SpvOpSpecConstantOp;
}

/* Whether `candidate` has a constant id although it is an expression. See defaults.c. */
static inline bool is_computed_constant(const definition *candidate)
{
    return candidate->has_constant_id && opcode_of(candidate->at) == SpvOpSpecConstantOp &&
           length_of(candidate->at) > 4;
}

/* Whether `type` declares a buffer_reference. */
static inline bool is_address_type(instruction type)
{
    return opcode_of(type) == SpvOpTypePointer &&
           word_of(type, 2) == SpvStorageClassPhysicalStorageBuffer;
}

/* Gives the string that starts at word `index` of an instruction.
 * Returns COMPILE if it has no end, is too long or is not UTF-8. */
millrace_status module_string(instruction at, uint32_t index, const char **text);

/* Gives the dtype that `type` declares. Returns false unless that is a bool, or a number of a width
 * that Vulkan has. */
bool module_scalar_dtype(instruction type, millrace_dtype *dtype);

#endif
