// Stores the sums of a matrix product, as out = epilogue(alpha * sum + beta * out). It declares the
// output on binding 0, and the two scalars on bindings 1 and 2.
layout(constant_id = 9) const bool OUT_ALIGNED = false; // the output's rows are whole vec4s

ARRAY(0, , result);
VIEW(0, , NUMBER, result_wide);
VIEW(0, , NUMBER4, result_wide4);
SCALAR(1, alpha);
SCALAR(2, beta);

NUMBER alpha_value, beta_value;

// A kernel calls this before its first store, but after its main loop, which needs the registers.
void read_scalars()
{
    alpha_value = SCALAR_VALUE(alpha);
    beta_value = SCALAR_VALUE(beta);
}

uint output_index(uint matrix, uint row, uint column)
{
    return out_at.first + matrix * out_at.stride + row * out_at.leading + column;
}

void store_one(uint matrix, uint row, uint column, NUMBER sum)
{
    uint index = output_index(matrix, row, column);
    NUMBER updated = BLAS_UPDATE(alpha_value, sum, beta_value,
                                 WIDE_OUT ? result_wide[index] : decode(result[index]));
    updated = epilogue1(updated, matrix, row, column);
    if (WIDE_OUT)
        result_wide[index] = updated;
    else
        result[index] = encode(updated);
}

// Stores the four elements from `column`, which is a multiple of 4, or fewer where the row ends.
void store_four(uint matrix, uint row, uint column, NUMBER4 sums)
{
    if (!OUT_ALIGNED) {
        [[dont_unroll]] for (uint i = 0; i < min(n - column, 4); i++) {
            store_one(matrix, row, column + i, sums.x);
            sums = sums.yzwx;
        }
        return;
    }
    uint vector = output_index(matrix, row, column) / 4;
    NUMBER4 updated = alpha_value == NUMBER(0) ? NUMBER4(0) : alpha_value * sums;
    if (beta_value != NUMBER(0))
        updated += beta_value * (WIDE_OUT ? result_wide4[vector] : decode4(result4[vector]));
    updated = epilogue4(updated, matrix, row, column);
    if (WIDE_OUT)
        result_wide4[vector] = updated;
    else
        result4[vector] = encode4(updated);
}
