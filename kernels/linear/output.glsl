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

// Sets y[index] to alpha * sum + beta * y[index].
void update_y(uint index, NUMBER sum)
{
    NUMBER alpha_value = SCALAR_VALUE(alpha), beta_value = SCALAR_VALUE(beta);
    uint at = y_first + index;
#if defined(IS_NARROW)
    if (y_is_wide == 0) {
        NUMBER product = BLAS_UPDATE(alpha_value, sum, beta_value, decode(y[at]));
        y[at] = encode(epilogue1(product, 0, 0, index));
        return;
    }
#endif
    y_wide[at] = epilogue1(BLAS_UPDATE(alpha_value, sum, beta_value, y_wide[at]), 0, 0, index);
}
