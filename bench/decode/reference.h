/* The example's decoder on the CPU, for a short prompt. Every contestant is checked against it. */
#ifndef BENCH_DECODE_REFERENCE_H
#define BENCH_DECODE_REFERENCE_H

#include "specs/examples/decode/decoder.h"

enum {
    PROMPT_LENGTH = 4
};

/* Returns the logits that follow the prompt. The caller frees them. */
float *decode_reference(const decoder_shape *shape, const uint32_t prompt[PROMPT_LENGTH]);

#endif
