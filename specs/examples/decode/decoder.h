/* A Llama-style language model that makes one token at a time, always the likeliest. Its weights
 * are f16 and come from a seed, and it computes in f32. */
#ifndef DECODER_H
#define DECODER_H

#include <millrace_kernels.h>

typedef struct decoder_shape {
    uint32_t width, layers;
    uint32_t heads, kv_heads; /* width / heads is a power of two from 8 to 256 */
    uint32_t hidden;          /* the feed-forward network's width */
    uint32_t vocabulary;
    uint32_t context; /* the most tokens in a text */
} decoder_shape;

/* Where the code of the three kernels is: seed.comp, embed.comp and attend.comp. */
typedef struct decoder_code {
    millrace_kernel_desc seed, embed, attend;
} decoder_code;

typedef struct decoder decoder;

/* Makes the weights on the device. Destroy `*made` also after a failure. */
millrace_status decoder_create(millrace_device device, decoder_shape shape,
                               const decoder_code *code, decoder **made);
millrace_status decoder_destroy(decoder *d);

/* Records a step as a graph. Later steps launch that instead of making the calls. */
millrace_status decoder_record(decoder *d);

/* Forgets the text so far. */
millrace_status decoder_restart(decoder *d);

/* Gives the next step this token, in place of the one that the last step chose. */
millrace_status decoder_feed(decoder *d, uint32_t token);

/* Adds one token to the text, and reads back the likeliest one to follow it. */
millrace_status decoder_step(decoder *d, uint32_t *next);

/* Reads the last step's score for each token of the vocabulary. */
millrace_status decoder_read_logits(decoder *d, float *logits);

#endif
