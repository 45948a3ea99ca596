/* The rows that time the example's decoder, beside the same model in PyTorch.
 *
 * A run feeds a short prompt and checks the logits that follow it against the CPU's. It then times
 * greedy decoding to the end of the context, with each token read back. */
#include "bench/decode/reference.h"
#include "bench/kernels/on_pytorch.h"
#include "bench/meter.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHECKED_LOGITS = 40
};

typedef struct model {
    decoder_shape shape;
    float *reference; /* the CPU's logits, once they are known */
} model;

typedef struct decode_job {
    model *full;
    const char *mode; /* "calls", "graph" or "compiled"; Millrace runs the last as a graph */
    uint32_t context;
} decode_job;

/* The proportions are those of llama2.c's 110M model, TinyLlama and Llama 2. */
static model small = {.shape = {768, 12, 12, 12, 2048, 32000}};
static model medium = {.shape = {2048, 22, 32, 4, 5632, 32000}};
static model large = {.shape = {4096, 32, 32, 32, 11008, 32000}};
static model quick = {.shape = {64, 2, 4, 2, 64, 200}};
static const uint32_t prompt[PROMPT_LENGTH] = {1, 150, 7, 99};

/* Each contestant keeps its weights from the first run of a row to the row's end. */
static decoder *ours;
static millrace_device our_device;
static bool pytorch_has_model;

static const uint32_t seed_code[] =
#include "specs/examples/decode/seed.inc"
    ;
static const uint32_t embed_code[] =
#include "specs/examples/decode/embed.inc"
    ;
static const uint32_t attend_code[] =
#include "specs/examples/decode/attend.inc"
    ;

#define KERNEL(name)                                                          \
    {                                                                         \
        sizeof(millrace_kernel_desc), #name, .spirv = name##_code,            \
                                             .spirv_size = sizeof name##_code \
    }

static model *model_for(const bench_context *context, const decode_job *job)
{
    model *m = context->quick ? &quick : job->full;
    m->shape.context = context->quick ? 2 * PROMPT_LENGTH : job->context;
    if (!m->reference)
        m->reference = decode_reference(&m->shape, prompt);
    return m;
}

static uint32_t likeliest(const float *logits, uint32_t count)
{
    uint32_t best = 0;
    for (uint32_t i = 1; i < count; i++)
        best = logits[i] > logits[best] ? i : best;
    return best;
}

/* Rounding may decide a near tie either way, so the token need only be about as likely as any. */
static void check_choice(const model *m, uint32_t token, double tolerance)
{
    uint32_t count = m->shape.vocabulary;
    bench_check_near(token, token < count ? m->reference[token] : NAN,
                     m->reference[likeliest(m->reference, count)], 2 * tolerance);
}

static double on_millrace(const bench_context *context, const void *parameters)
{
    const double tolerance = 0.01; /* the cache is f16, and logits are about 1 */
    const decode_job *job = parameters;
    const model *m = model_for(context, job);
    if (!ours) {
        const decoder_code code = {KERNEL(seed), KERNEL(embed), KERNEL(attend)};
        our_device = context->device;
        bench_require(decoder_create(our_device, m->shape, &code, &ours));
        if (strcmp(job->mode, "calls") != 0)
            bench_require(decoder_record(ours));
    }
    uint32_t token = 0;
    bench_require(decoder_restart(ours));
    for (size_t i = 0; i < PROMPT_LENGTH; i++) {
        bench_require(decoder_feed(ours, prompt[i]));
        bench_require(decoder_step(ours, &token));
    }
    float *logits = bench_allocate(m->shape.vocabulary, sizeof *logits);
    bench_require(decoder_read_logits(ours, logits));
    for (uint32_t i = 0; i < m->shape.vocabulary; i++)
        bench_check_near(i, logits[i], m->reference[i], tolerance);
    check_choice(m, token, tolerance);

    uint32_t timed = m->shape.context - PROMPT_LENGTH;
    double start = meter_microseconds.start();
    for (uint32_t i = 0; i < timed; i++)
        bench_require(decoder_step(ours, &token));
    double microseconds = meter_microseconds.stop() - start;
    bench_require(decoder_read_logits(ours, logits));
    bench_check(&token, &(uint32_t){likeliest(logits, m->shape.vocabulary)}, 1);
    free(logits);
    return timed * 1e6 / microseconds;
}

static double on_pytorch(const bench_context *context, const void *parameters)
{
    const double tolerance = 0.05; /* every intermediate value is f16 */
    const decode_job *job = parameters;
    const model *m = model_for(context, job);
    const decoder_shape *s = &m->shape;
    script *torch = &pytorch_script;
    if (!pytorch_has_model)
        script_ask(torch, "decode open %s %u %u %u %u %u %u %u\n", job->mode, s->width, s->layers,
                   s->heads, s->kv_heads, s->hidden, s->vocabulary, s->context);
    pytorch_has_model = true;
    double token = script_ask(torch, "decode prompt %u %u %u %u\n", prompt[0], prompt[1], prompt[2],
                              prompt[3]);
    for (uint32_t i = 0; i < s->vocabulary; i += s->vocabulary / CHECKED_LOGITS)
        bench_check_near(i, script_ask(torch, "decode logit %u\n", i), m->reference[i], tolerance);
    check_choice(m, (uint32_t)token, tolerance);
    uint32_t timed = s->context - PROMPT_LENGTH;
    return timed * 1e6 / script_ask(torch, "decode run %u\n", timed);
}

static void free_weights(void)
{
    bench_require(decoder_destroy(ours));
    /* Without this, the weights would be freed a second later, which would stall another row. */
    if (ours)
        bench_require(millrace_memory_trim(our_device));
    if (pytorch_has_model)
        script_ask(&pytorch_script, "decode close\n");
    ours = NULL;
    pytorch_has_model = false;
}

static const char *find_obstacle(const millrace_adapter_info *adapter)
{
#ifdef MILLRACE_NO_GLSL
    (void)adapter;
    return "this build cannot compile an epilogue";
#else
    return bench_has_feature(adapter, "storageBuffer16BitAccess")
               ? NULL
               : "the device lacks storageBuffer16BitAccess";
#endif
}

#define DECODE(row, what, ...)                                                            \
    .name = (row), .unit = "tokens/s", .method = "decoding a Llama-style model of " what, \
    .parameters = &(const decode_job){__VA_ARGS__}, .millrace = on_millrace,              \
    .open = find_obstacle, .close = free_weights, .libraries = 1U << BENCH_PYTORCH,       \
    .pytorch = on_pytorch, .repeats = 3
#define GRAPH " as a graph, beside a CUDA graph"
#define CALLS " as calls, beside eager PyTorch"
#define COMPILED " as a graph, beside torch.compile in a CUDA graph"

static const bench_row decode_rows[] = {
    {DECODE("decode-small", "768 x 12" GRAPH, &small, "graph", 128),
     .targets = {{BENCH_AT_LEAST, 1.15, BENCH_CUDA}}},
    {DECODE("decode-1b", "2048 x 22" GRAPH, &medium, "graph", 128),
     .targets = {{BENCH_AT_LEAST, 1.15, BENCH_CUDA}}},
    {DECODE("decode-7b", "4096 x 32" GRAPH, &large, "graph", 64),
     .targets = {{BENCH_AT_LEAST, 1.0, BENCH_CUDA}}},
    {DECODE("decode-calls", "768 x 12" CALLS, &small, "calls", 128), .relative_to = "decode-small",
     .targets = {{.bound = BENCH_AT_LEAST, .limit = 0.85}}},
    {DECODE("decode-eager-1b", "2048 x 22" CALLS, &medium, "calls", 32)},
    {DECODE("decode-eager-7b", "4096 x 32" CALLS, &large, "calls", 16)},
    {DECODE("decode-compiled-small", "768 x 12" COMPILED, &small, "compiled", 128)},
    {DECODE("decode-compiled-1b", "2048 x 22" COMPILED, &medium, "compiled", 128)},
    {DECODE("decode-compiled-7b", "4096 x 32" COMPILED, &large, "compiled", 64)},
};

BENCH_ROWS(decode_rows)
