// Stores the result of a matrix-vector product. It declares y, alpha and beta on bindings 0 to 2,
// and the push constants. The kernel that includes it first defines KERNEL_PUSH_MEMBERS as its own
// push constants, which follow those of output_push in output.h.
#include "../common/numbers.glsl"
#include "../common/workgroup.glsl"
#include "../common/scalar.glsl"
#include "../map/epilogue.glsl"

VIEW(0, , STORED, y);
VIEW(0, , NUMBER, y_wide);
SCALAR(1, alpha);
SCALAR(2, beta);
layout(push_constant) uniform Push {
    scalar alpha, beta;
    uint y_first, y_count, y_is_wide;
    KERNEL_PUSH_MEMBERS
    EPILOGUE_PUSH_MEMBERS
};

#define EPILOGUE_ROWS 1
#define EPILOGUE_COLUMNS y_count
#define EPILOGUE_LEADING 0
#define EPILOGUE_STRIDE 0

// All that an element of y needs from memory besides its sum. A kernel that reads this first waits
// for memory once, and not again after the sum.
struct pending_y {
    NUMBER alpha_value, beta_value, old;
    epilogue_values values;
};

pending_y read_y(uint index)
{
    pending_y p =
        pending_y(SCALAR_VALUE(alpha), SCALAR_VALUE(beta), NUMBER(0), epilogue_read(0, 0, index));
    if (p.beta_value != NUMBER(0))
        p.old = y_is_wide == 0 ? decode(y[y_first + index]) : y_wide[y_first + index];
    return p;
}

// Sets y[index] to the epilogue of alpha * sum + beta * y[index]. `gate` counts only if `is_gated`.
void write_y(uint index, pending_y p, NUMBER sum, bool is_gated, NUMBER gate)
{
    p.values.of[0] = BLAS_UPDATE(p.alpha_value, sum, p.beta_value, p.old);
#if EPILOGUE_VALUE_COUNT > 1
    if (is_gated)
        p.values.of[1] = gate;
#endif
    NUMBER result = epilogue_compute(p.values);
    if (y_is_wide == 0)
        y[y_first + index] = encode(result);
    else
        y_wide[y_first + index] = result;
}

void update_y(uint index, NUMBER sum)
{
    write_y(index, read_y(index), sum, false, NUMBER(0));
}
