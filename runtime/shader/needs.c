/* Finds the device features that a module's instructions need, where no capability names the
 * feature exactly. The whole module counts, not only the entry point, because the driver is given
 * all of it. */
#include "runtime/shader/passes.h"

typedef enum atomic_operation {
    ATOMIC_PLAIN,
    ATOMIC_ADD,
    ATOMIC_MIN_MAX
} atomic_operation;

static millrace_status read_atomic(const module *code, instruction at, atomic_operation operation,
                                   feature_set *needs)
{
#define ATOMICS(what)                                                   \
    {                                                                   \
        FEATURE_shader##what##Atomics, FEATURE_shader##what##AtomicAdd, \
            FEATURE_shader##what##AtomicMinMax                          \
    }
    static const feature floats[][2][3] = {
        [MILLRACE_F32] = {ATOMICS(BufferFloat32), ATOMICS(SharedFloat32)},
        [MILLRACE_F64] = {ATOMICS(BufferFloat64), ATOMICS(SharedFloat64)},
        [MILLRACE_F16] = {ATOMICS(BufferFloat16), ATOMICS(SharedFloat16)}};
#undef ATOMICS
    uint32_t index = opcode_of(at) == SpvOpAtomicStore ? 1 : 3;
    instruction pointer = module_type_of(code, module_operand(code, at, index));
    instruction target = module_operand(code, pointer, 3)->at;
    bool is_shared = word_of(pointer, 2) == SpvStorageClassWorkgroup;
    millrace_dtype dtype;
    if (!module_scalar_dtype(target, &dtype) || dtype == MILLRACE_BF16)
        return FAIL_DAMAGED("an atomic operation is not on a number");

    if (opcode_of(target) != SpvOpTypeFloat) {
        if (dtype_bytes(dtype) == sizeof(uint64_t))
            needs->has[is_shared ? FEATURE_shaderSharedInt64Atomics
                                 : FEATURE_shaderBufferInt64Atomics] = true;
    } else if (word_of(pointer, 2) != SpvStorageClassImage) {
        needs->has[floats[dtype][is_shared][operation]] = true;
    } else if (operation != ATOMIC_MIN_MAX) {
        needs->has[operation == ATOMIC_ADD ? FEATURE_shaderImageFloat32AtomicAdd
                                           : FEATURE_shaderImageFloat32Atomics] = true;
    } else {
        return FAIL(MILLRACE_ERROR_UNSUPPORTED, "the shader needs shaderImageFloat32AtomicMinMax, "
                                                "which Millrace enables on no device");
    }
    return MILLRACE_OK;
}

static void read_subgroup_operation(const module *code, instruction at, feature_set *needs)
{
    instruction typed = at;
    if (opcode_of(at) == SpvOpGroupNonUniformAllEqual)
        typed = module_operand(code, at, 4)->at;
    const layout *operand = module_operand(code, typed, 1)->layout;
    if (operand && operand->type.dtype != MILLRACE_F64 &&
        dtype_bytes(operand->type.dtype) != sizeof(uint32_t))
        needs->has[FEATURE_shaderSubgroupExtendedTypes] = true;
}

static void read_float_control(instruction at, feature_set *needs)
{
#define WIDTHS(mode)                                                  \
    {                                                                 \
        FEATURE_shader##mode##Float16, FEATURE_shader##mode##Float32, \
            FEATURE_shader##mode##Float64                             \
    }
    /* In the order of the execution modes' numbers. */
    static const feature controls[][3] = {WIDTHS(DenormPreserve), WIDTHS(DenormFlushToZero),
                                          WIDTHS(SignedZeroInfNanPreserve), WIDTHS(RoundingModeRTE),
                                          WIDTHS(RoundingModeRTZ)};
#undef WIDTHS
    uint32_t mode = word_of(at, 2) - SpvExecutionModeDenormPreserve, width = word_of(at, 3);
    if (mode < COUNT_OF(controls))
        needs->has[controls[mode][(width > 16) + (width > 32)]] = true;
}

static millrace_status read_instruction(const module *code, instruction at, feature_set *needs)
{
    uint32_t opcode = opcode_of(at);
    if (opcode >= SpvOpAtomicLoad && opcode <= SpvOpAtomicXor)
        return read_atomic(code, at, ATOMIC_PLAIN, needs);
    if (opcode == SpvOpAtomicFAddEXT)
        return read_atomic(code, at, ATOMIC_ADD, needs);
    if (opcode == SpvOpAtomicFMinEXT || opcode == SpvOpAtomicFMaxEXT)
        return read_atomic(code, at, ATOMIC_MIN_MAX, needs);
    if ((opcode >= SpvOpGroupNonUniformElect && opcode <= SpvOpGroupNonUniformQuadSwap) ||
        opcode == SpvOpGroupNonUniformRotateKHR)
        read_subgroup_operation(code, at, needs);
    if (opcode == SpvOpGroupNonUniformRotateKHR && word_of(at, 6))
        needs->has[FEATURE_shaderSubgroupRotateClustered] = true;
    if (opcode == SpvOpExecutionMode)
        read_float_control(at, needs);
    if (opcode == SpvOpReadClockKHR) {
        const constant_value *scope = module_operand(code, at, 3)->value;
        bool of_subgroup = scope && scope->lanes[0] == SpvScopeSubgroup;
        needs->has[of_subgroup ? FEATURE_shaderSubgroupClock : FEATURE_shaderDeviceClock] = true;
    }
    if (opcode == SpvOpExecutionModeId && word_of(at, 2) == SpvExecutionModeLocalSizeId)
        needs->has[FEATURE_maintenance4] = true;
    if (opcode == SpvOpVariable && word_of(at, 3) == SpvStorageClassWorkgroup && word_of(at, 4))
        needs->has[FEATURE_shaderZeroInitializeWorkgroupMemory] = true;
    if (is_address_type(at)) {
        const layout *target = module_operand(code, at, 3)->layout;
        if (target && target->is_explicit && target->rules == RULES_SCALAR)
            needs->has[FEATURE_scalarBlockLayout] = true;
    }
    return MILLRACE_OK;
}

millrace_status needs_read_instructions(const module *code, arena *kept, shader *result)
{
    EACH_INSTRUCTION (code, at)
        TRY(read_instruction(code, at, &result->needs));

    const char **names;
    TRY(ALLOCATE(kept, names, FEATURE_COUNT));
    for (feature each = 0; each < FEATURE_COUNT; each++) {
        if (result->needs.has[each])
            names[result->reflection.feature_count++] = feature_name(each);
    }
    result->reflection.features = names;
    return MILLRACE_OK;
}
