/* Evaluates a module's constants and OpSpecConstantOp expressions, which may size arrays and the
 * workgroup.
 *
 * Each is evaluated once, in the module's order, so none can recurse. An expression that gets no
 * value here, such as a division by zero, is an error only if it sizes something. */
#include "runtime/shader/number.h"
#include "runtime/shader/passes.h"

/* The word of an OpSpecConstantOp that follows its type, its result and its opcode. */
enum {
    FIRST_OPERAND = 4
};

typedef struct number {
    uint64_t bits;
    int64_t with_sign;
} number;

static bool divide(uint32_t opcode, number a, number b, uint64_t *result)
{
    if (b.bits == 0 || (a.with_sign == INT64_MIN && b.with_sign == -1))
        return false;
    int64_t remainder = a.with_sign % b.with_sign;
    if (opcode == SpvOpUDiv)
        *result = a.bits / b.bits;
    else if (opcode == SpvOpUMod)
        *result = a.bits % b.bits;
    else if (opcode == SpvOpSDiv)
        *result = (uint64_t)(a.with_sign / b.with_sign);
    else if (opcode == SpvOpSMod && remainder != 0 && (remainder < 0) != (b.with_sign < 0))
        *result = (uint64_t)(remainder + b.with_sign);
    else
        *result = (uint64_t)remainder;
    return true;
}

static bool compute(uint32_t opcode, number a, number b, number c, uint64_t *result)
{
#define GIVE(value)              \
    *result = (uint64_t)(value); \
    return true
    /* clang-format off */
    switch (opcode) {
    case SpvOpUDiv: case SpvOpUMod: case SpvOpSDiv: case SpvOpSRem: case SpvOpSMod:
        return divide(opcode, a, b, result);
    case SpvOpUConvert:                          GIVE(a.bits);
    case SpvOpSConvert:                          GIVE(a.with_sign);
    case SpvOpSNegate:                           GIVE(0 - a.bits);
    case SpvOpNot: case SpvOpLogicalNot:         GIVE(~a.bits);
    case SpvOpIAdd:                              GIVE(a.bits + b.bits);
    case SpvOpISub:                              GIVE(a.bits - b.bits);
    case SpvOpIMul:                              GIVE(a.bits * b.bits);
    case SpvOpShiftLeftLogical:                  GIVE(a.bits << b.bits % 64);
    case SpvOpShiftRightLogical:                 GIVE(a.bits >> b.bits % 64);
    case SpvOpShiftRightArithmetic:              GIVE(a.with_sign >> b.bits % 64);
    case SpvOpBitwiseOr: case SpvOpLogicalOr:    GIVE(a.bits | b.bits);
    case SpvOpBitwiseAnd: case SpvOpLogicalAnd:  GIVE(a.bits & b.bits);
    case SpvOpBitwiseXor:                        GIVE(a.bits ^ b.bits);
    case SpvOpIEqual: case SpvOpLogicalEqual:    GIVE(a.bits == b.bits);
    case SpvOpINotEqual: case SpvOpLogicalNotEqual: GIVE(a.bits != b.bits);
    case SpvOpULessThan:                         GIVE(a.bits < b.bits);
    case SpvOpULessThanEqual:                    GIVE(a.bits <= b.bits);
    case SpvOpUGreaterThan:                      GIVE(a.bits > b.bits);
    case SpvOpUGreaterThanEqual:                 GIVE(a.bits >= b.bits);
    case SpvOpSLessThan:                         GIVE(a.with_sign < b.with_sign);
    case SpvOpSLessThanEqual:                    GIVE(a.with_sign <= b.with_sign);
    case SpvOpSGreaterThan:                      GIVE(a.with_sign > b.with_sign);
    case SpvOpSGreaterThanEqual:                 GIVE(a.with_sign >= b.with_sign);
    case SpvOpSelect:                            GIVE(a.bits ? b.bits : c.bits);
    default:                                     return false;
    }
    /* clang-format on */
#undef GIVE
}

static bool compute_lanes(const module *code, instruction at, constant_value *result)
{
    for (uint32_t lane = 0; lane < result->lane_count; lane++) {
        number operands[3] = {{0}};
        for (uint32_t i = 0; i < COUNT_OF(operands) && FIRST_OPERAND + i < length_of(at); i++) {
            const constant_value *operand = module_operand(code, at, FIRST_OPERAND + i)->value;
            if (!operand)
                return false;
            uint64_t bits = operand->lanes[operand->lane_count == 1 ? 0 : lane];
            operands[i] = (number){bits, number_sign_extend(operand->dtype, bits)};
        }
        if (!compute(word_of(at, 3), operands[0], operands[1], operands[2], &result->lanes[lane]))
            return false;
    }
    return true;
}

static bool is_composite(instruction at)
{
    return opcode_of(at) == SpvOpConstantComposite || opcode_of(at) == SpvOpSpecConstantComposite;
}

static bool extract(const module *code, instruction at, constant_value *result)
{
    const definition *part = module_operand(code, at, FIRST_OPERAND);
    uint32_t next = FIRST_OPERAND + 1;
    for (; next < length_of(at) && is_composite(part->at) && at[next] < length_of(part->at); next++)
        part = module_operand(code, part->at, 3 + at[next]);
    if (opcode_of(part->at) == SpvOpConstantNull)
        return true;
    uint32_t first_lane = word_of(at, next);
    if (!part->value || first_lane > MOST_LANES - result->lane_count)
        return false;
    for (uint32_t lane = 0; lane < result->lane_count; lane++)
        result->lanes[lane] = part->value->lanes[first_lane + lane];
    return true;
}

/* OpVectorShuffle and OpCompositeInsert both pick lanes from two values. */
static bool rearrange(const module *code, instruction at, constant_value *result)
{
    const constant_value *a = module_operand(code, at, FIRST_OPERAND)->value;
    const constant_value *b = module_operand(code, at, FIRST_OPERAND + 1)->value;
    if (!a || !b)
        return false;
    for (uint32_t lane = 0; lane < result->lane_count; lane++) {
        uint32_t pick = word_of(at, FIRST_OPERAND + 2 + lane);
        if (word_of(at, 3) == SpvOpCompositeInsert)
            pick = lane == word_of(at, FIRST_OPERAND + 2) ? 0 : a->lane_count + lane;
        if (pick >= a->lane_count + b->lane_count)
            return false;
        result->lanes[lane] =
            pick < a->lane_count ? a->lanes[pick] : b->lanes[pick - a->lane_count];
    }
    return true;
}

static bool gather(const module *code, instruction at, constant_value *result)
{
    for (uint32_t lane = 0; lane < result->lane_count; lane++) {
        const constant_value *part = module_operand(code, at, 3 + lane)->value;
        if (!part)
            return false;
        result->lanes[lane] = part->lanes[0];
    }
    return true;
}

static bool evaluate(const module *code, instruction at, constant_value *result)
{
    instruction type = module_operand(code, at, 1)->at;
    result->lane_count = 1;
    if (opcode_of(type) == SpvOpTypeVector) {
        result->lane_count = word_of(type, 3);
        type = module_operand(code, type, 2)->at;
    }
    if (result->lane_count > MOST_LANES || !module_scalar_dtype(type, &result->dtype))
        return false;
    if (is_composite(at))
        return gather(code, at, result);
    if (opcode_of(at) != SpvOpSpecConstantOp) {
        result->lanes[0] = number_of_literal(result->dtype, at);
        return true;
    }
    if (word_of(at, 3) == SpvOpFConvert && result->lane_count == 1) {
        const constant_value *from = module_operand(code, at, FIRST_OPERAND)->value;
        return from &&
               number_from_double(result->dtype, number_to_double(from->dtype, from->lanes[0]),
                                  &result->lanes[0]);
    }
    if (word_of(at, 3) == SpvOpCompositeExtract)
        return extract(code, at, result);
    if (word_of(at, 3) == SpvOpVectorShuffle || word_of(at, 3) == SpvOpCompositeInsert)
        return rearrange(code, at, result);
    return compute_lanes(code, at, result);
}

millrace_status expressions_evaluate(module *code)
{
    EACH_DEFINITION (code, each) {
        constant_value result = {0};
        if (each->value || !is_constant(each) || !evaluate(code, each->at, &result))
            continue;
        for (uint32_t lane = 0; lane < MOST_LANES; lane++)
            result.lanes[lane] = number_truncate(result.dtype, result.lanes[lane]);
        constant_value *stored;
        TRY(ALLOCATE(code->scratch, stored, 1));
        *stored = result;
        each->value = stored;
    }
    return MILLRACE_OK;
}
