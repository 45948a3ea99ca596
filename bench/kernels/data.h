/* Every input is a function of its index, so that a device makes its own and the CPU knows them
 * without a transfer. This file is C, CUDA and GLSL at once. */
#ifndef BENCH_KERNELS_DATA_H
#define BENCH_KERNELS_DATA_H

#if defined(VULKAN)
#define DATA_FUNCTION
#define unsigned uint
#elif defined(__CUDACC__)
#define DATA_FUNCTION static inline __host__ __device__
#else
#define DATA_FUNCTION static inline
#endif

#define DATA_SEED_A 0x243f6a88U
#define DATA_SEED_B 0x85a308d3U
#define DATA_SEED_BIAS 0x13198a2eU

/* What an array holds. */
#define DATA_F32 0U
#define DATA_F16 1U
#define DATA_BF16 2U
#define DATA_F64 3U
#define DATA_KEYS 4U
#define DATA_INDICES 5U /* keys modulo their number */

/* No two indices give the same key. */
DATA_FUNCTION unsigned data_key(unsigned seed, unsigned index)
{
    unsigned bits = (index + seed) * 0x9e3779b1U;
    bits = (bits ^ (bits >> 15)) * 0x85ebca6bU;
    bits = (bits ^ (bits >> 13)) * 0xc2b2ae35U;
    return bits ^ (bits >> 16);
}

/* From -1 to 1, with all the digits that `kind` holds exactly; f64 has those of f32. */
DATA_FUNCTION float data_number(unsigned kind, unsigned seed, unsigned index)
{
    unsigned dropped = kind == DATA_F16 ? 13U : kind == DATA_BF16 ? 16U : 0U;
    float steps = data_key(seed, index) >> (8U + dropped) << dropped; /* NOLINT(*narrowing*) */
    return steps * (1.0F / 8388608.0F) - 1.0F;
}

/* A square sparse matrix: the 5-point Poisson matrix of a grid with `side` points each way, or for
 * a `side` of 0 a random one with 17 to 47 entries in a row. */
DATA_FUNCTION unsigned data_row_start(unsigned rows, unsigned side, unsigned row)
{
    if (side == 0U)
        return 32U * row + (row % rows == 0U ? 0U : data_key(DATA_SEED_B, row) % 16U);
    unsigned on_top = row < side ? row : side;
    unsigned on_bottom = row + side > rows ? row + side - rows : 0U;
    return 5U * row - on_top - on_bottom - (row + side - 1U) / side - row / side;
}

/* A row's columns rise. */
DATA_FUNCTION unsigned data_column(unsigned rows, unsigned side, unsigned row, unsigned place)
{
    if (side == 0U) {
        unsigned start = data_row_start(rows, side, row);
        unsigned width = rows / (data_row_start(rows, side, row + 1U) - start);
        return place * width + data_key(DATA_SEED_B, start + place) % width;
    }
    unsigned arm = place + (row < side ? 1U : 0U); /* up, left, centre, right, down */
    if (arm >= 1U && row % side == 0U)
        arm++;
    if (arm >= 3U && row % side == side - 1U)
        arm++;
    if (arm == 0U)
        return row - side;
    return arm == 4U ? row + side : row + arm - 2U;
}

DATA_FUNCTION float data_entry(unsigned side, unsigned row, unsigned column, unsigned index)
{
    if (side == 0U)
        return data_number(DATA_F32, DATA_SEED_A, index);
    return row == column ? 4.0F : -1.0F;
}

#endif
