/* Holds the table of the dtypes' names and sizes. */
#include "runtime/base/dtype.h"

static const struct {
    const char *name;
    uint32_t bytes;
} dtypes_known[DTYPE_COUNT] = {
    [MILLRACE_F32] = {"f32", 4},       [MILLRACE_F64] = {"f64", 8},   [MILLRACE_F16] = {"f16", 2},
    [MILLRACE_BF16] = {"bf16", 2},     [MILLRACE_I8] = {"i8", 1},     [MILLRACE_U8] = {"u8", 1},
    [MILLRACE_I16] = {"i16", 2},       [MILLRACE_U16] = {"u16", 2},   [MILLRACE_I32] = {"i32", 4},
    [MILLRACE_U32] = {"u32", 4},       [MILLRACE_I64] = {"i64", 8},   [MILLRACE_U64] = {"u64", 8},
    [MILLRACE_BOOL32] = {"bool32", 4}, [MILLRACE_BOOL] = {"bool", 1}, [MILLRACE_C64] = {"c64", 8},
    [MILLRACE_C128] = {"c128", 16},
};

const char *dtype_name(uint32_t dtype)
{
    return dtype < DTYPE_COUNT ? dtypes_known[dtype].name : "an unknown dtype";
}

uint32_t dtype_bytes(uint32_t dtype)
{
    return dtypes_known[dtype].bytes;
}
