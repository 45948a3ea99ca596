/* Transforms views of any size and strides along one axis. */
#ifndef KERNELS_FFT_AXIS_H
#define KERNELS_FFT_AXIS_H

#include "kernels/common/strided.h"

typedef struct fft_axis {
    uint32_t index;
    uint64_t size; /* of the transform; a complex view that is shorter holds half of the points */
    uint32_t real_dtype;
    bool is_inverse;
    double scale;
} fft_axis;

/* Returns OUT_OF_RANGE if one transform is too long for the device. */
millrace_status fft_check_axis(const call *c, const fft_axis *axis, const strided *out,
                               const strided *x);

/* The views are not empty, are apart or the same, and have one shape but for the axis. */
millrace_status fft_along_axis(const call *c, const fft_axis *axis, const strided *out,
                               const strided *x);

#endif
