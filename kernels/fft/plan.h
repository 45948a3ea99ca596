/* Chooses the passes of a Fourier transform, and the radices and workgroups of each, from its size
 * and the adapter alone. */
#ifndef KERNELS_FFT_PLAN_H
#define KERNELS_FFT_PLAN_H

#include "kernels/common/operand.h"

enum {
    FFT_MOST_STAGES = 4,
    FFT_MOST_FACTORS = 32 /* no size has more prime factors, so no plan has more passes */
};

/* What a workgroup can hold on an adapter, in one precision. */
typedef struct fft_limits {
    uint32_t number_bytes; /* of a real or an imaginary part */
    uint32_t points;       /* of a thread, which is also the largest radix; a power of two */
    /* The same in a launch that makes both transforms of a convolution. */
    uint32_t convolution_points;
    uint32_t threads, shared_bytes;
} fft_limits;

/* One launch, in which a team transforms each line of `length` points. */
typedef struct fft_pass {
    uint32_t length;
    uint32_t radices[FFT_MOST_STAGES]; /* 1 after the last stage */
    uint32_t team, points;             /* its threads, and the most points that one holds */
} fft_pass;

typedef struct fft_plan {
    fft_limits limits;
    /* The product of the passes' lengths. It is more than the transform's size if that has a prime
     * factor too large for a radix. The transform is then Bluestein's convolution, which takes two
     * transforms of this size, in one launch if there is one pass. */
    uint32_t padded_size;
    uint32_t pass_count;
    fft_pass passes[FFT_MOST_FACTORS];
} fft_plan;

/* How a launch puts lines in a workgroup. */
typedef struct fft_tile {
    uint32_t lines;
    uint32_t pitch; /* from one line to the next in shared memory */
    uint32_t turns; /* 2 if real and imaginary parts pass through it one after the other, or 1 */
} fft_tile;

/* `real_dtype` is f32 or f64. */
fft_limits fft_limits_of(const adapter_traits *traits, uint32_t real_dtype);

/* Returns the `padded_size` of the plan for a size that is at least 1. */
uint64_t fft_padded_size(const fft_limits *limits, uint64_t size);

/* Plans a transform whose padded size is below 2^31. `across` says that neighbouring elements in
 * memory belong to different transforms, so that a workgroup should take several at once. */
void fft_plan_make(fft_plan *plan, const fft_limits *limits, uint32_t size, bool across);

fft_tile fft_tile_for(const fft_limits *limits, const fft_pass *pass, bool across);

#endif
