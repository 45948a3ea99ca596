// Transforms up to 16 of the points that a thread holds in its array `points`.
//
// Every size and index here is constant once the driver has unrolled the loops, so the points stay
// in registers. No loop's length depends on an outer loop's counter, because Mesa unrolls from the
// inside out.
const uint MOST_RADIX = 16;

// Transforms `size` points that lie `step` apart, where the size is odd. Points j and size - j meet
// conjugate roots, so taking their sum and difference first halves the products.
void transform_odd(uint first, uint step, const uint size)
{
    COMPLEX sums[MOST_RADIX / 2], differences[MOST_RADIX / 2], roots[MOST_RADIX];
    COMPLEX zeroth = points[first];
    roots[0] = COMPLEX(1, 0);
    [[unroll]] for (uint j = 1; j <= size / 2; j++) {
        COMPLEX one = points[first + j * step], other = points[first + (size - j) * step];
        sums[j] = one + other;
        differences[j] = one - other;
        points[first] += sums[j];
        roots[j] = small_root(j, size);
        roots[size - j] = conjugate(roots[j]);
    }
    [[unroll]] for (uint k = 1; k <= size / 2; k++) {
        COMPLEX even = fma(sums[1], roots[k].xx, zeroth), odd = differences[1] * roots[k].y;
        [[unroll]] for (uint j = 2; j <= size / 2; j++) {
            even = fma(sums[j], roots[j * k % size].xx, even);
            odd = fma(differences[j], roots[j * k % size].yy, odd);
        }
        points[first + k * step] = even - times_minus_i(odd);
        points[first + (size - k) * step] = even + times_minus_i(odd);
    }
}

// The same for a size that is 1, 4 or a prime.
void transform_small(uint first, uint step, const uint size)
{
    if (size == 2) {
        COMPLEX a = points[first], b = points[first + step];
        points[first] = a + b;
        points[first + step] = a - b;
    } else if (size == 4) {
        COMPLEX a = points[first], b = points[first + step];
        COMPLEX c = points[first + 2 * step], d = points[first + 3 * step];
        points[first] = (a + c) + (b + d);
        points[first + step] = (a - c) + times_minus_i(b - d);
        points[first + 2 * step] = (a + c) - (b + d);
        points[first + 3 * step] = (a - c) - times_minus_i(b - d);
    } else if (size > 1) {
        transform_odd(first, step, size);
    }
}

// Transforms `radix` consecutive points. It sees them as a matrix, transforms the columns and then
// the rows, and reads the result by columns.
void butterfly(uint first, const uint radix)
{
    const uint rows = radix % 4 == 0 ? 4 : radix % 3 == 0 ? 3 : radix % 2 == 0 ? 2 : 1;
    const uint columns = radix / rows;
    [[unroll]] for (uint column = 0; column < columns; column++)
        transform_small(first + column, columns, rows);
    [[unroll]] for (uint row = 1; row < rows; row++) {
        [[unroll]] for (uint column = 1; column < columns; column++) {
            uint j = first + row * columns + column;
            points[j] = times_small_root(points[j], row * column, radix);
        }
    }
    [[unroll]] for (uint row = 0; row < rows; row++)
        transform_small(first + row * columns, 1, columns);
    COMPLEX results[MOST_RADIX];
    [[unroll]] for (uint k = 0; k < radix; k++)
        results[k] = points[first + k % rows * columns + k / rows];
    [[unroll]] for (uint k = 0; k < radix; k++)
        points[first + k] = results[k];
}

// Multiplies point j of a butterfly by root(j * k, n). Only the roots for the powers of two are
// computed from their series. Each of the others is a product of those.
void twiddle(uint first, const uint radix, uint k, const uint n)
{
    const uint bits = radix > 8 ? 4 : radix > 4 ? 3 : radix > 2 ? 2 : 1;
    COMPLEX roots[MOST_RADIX];
    [[unroll]] for (uint bit = 0; bit < bits; bit++)
        roots[1 << bit] = root(k << bit, n);
    [[unroll]] for (uint j = 1; j < radix; j++) {
        uint lowest = j & -j;
        if (j != lowest)
            roots[j] = times(roots[j - lowest], roots[lowest]);
        points[first + j] = times(points[first + j], roots[j]);
    }
}
