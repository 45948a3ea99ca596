// Stores the sums of a matrix product, as out = epilogue(alpha * sum + beta * out). It declares the
// output on binding 0, and the two scalars on bindings 1 and 2.
//
// A kernel first declares the constant HELD_ROWS, which is how many vec4s a thread stores at once.
layout(constant_id = 9) const bool OUT_ALIGNED = false; // the output's rows are whole vec4s

ARRAY(0, , result);
VIEW(0, , NUMBER, result_wide);
VIEW(0, , NUMBER4, result_wide4);
SCALAR(1, alpha);
SCALAR(2, beta);

NUMBER alpha_value, beta_value;
NUMBER4 held[HELD_ROWS]; // the sums that store_held stores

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

// Stores the held sums element by element, for an output whose rows are not whole vec4s. The loops
// shift the sums along, because an index that is not constant would move them out of registers.
void store_held_singly(uint matrix, uint row, uint row_step, uint column)
{
    [[dont_unroll]] for (uint i = 0; i < HELD_ROWS && row < m; i++, row += row_step) {
        [[dont_unroll]] for (uint at = column; at < min(column + 4, n); at++) {
            store_one(matrix, row, at, held[0].x);
            held[0] = held[0].yzwx;
        }
        [[unroll]] for (uint j = 1; j < HELD_ROWS; j++)
            held[j - 1] = held[j];
    }
}

// Stores held[i] in row `row + i * row_step`, from `column`, which is a multiple of 4. It leaves
// out what is past the output's edges, unless `whole` says that nothing is.
void store_held(uint matrix, uint row, uint row_step, uint column, bool whole)
{
    if (!whole && (row >= m || column >= n))
        return;
    if (!OUT_ALIGNED) {
        store_held_singly(matrix, row, row_step, column);
        return;
    }
    // Every load comes before the first store, or each would wait for the one before. A row past
    // the edge is computed from the thread's first row, and dropped.
    uint rows[HELD_ROWS];
    [[unroll]] for (uint i = 0; i < HELD_ROWS; i++) {
        rows[i] = whole || row + i * row_step < m ? row + i * row_step : row;
        held[i] = alpha_value == NUMBER(0) ? NUMBER4(0) : alpha_value * held[i];
    }
    uint first = output_index(matrix, 0, column) / 4, pitch = out_at.leading / 4;
    if (beta_value != NUMBER(0)) {
        [[unroll]] for (uint i = 0; i < HELD_ROWS; i++) {
            uint at = first + rows[i] * pitch;
            held[i] += beta_value * (WIDE_OUT ? result_wide4[at] : decode4(result4[at]));
        }
    }
    [[unroll]] for (uint i = 0; i < HELD_ROWS; i++)
        held[i] = epilogue4(held[i], matrix, rows[i], column);
    [[unroll]] for (uint i = 0; i < HELD_ROWS; i++) {
        if (whole || row + i * row_step < m) {
            if (WIDE_OUT)
                result_wide4[first + rows[i] * pitch] = held[i];
            else
                result4[first + rows[i] * pitch] = encode4(held[i]);
        }
    }
}
