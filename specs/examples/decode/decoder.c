/* The decoder's weights, and the launches of one step. A launch that depends on the one before it
 * costs a barrier, so each product also does the work around it, and a layer takes only five. */
#include "decoder.h"

#include <math.h>
#include <stdlib.h>

#define TRY(call)                         \
    do {                                  \
        millrace_status status_ = (call); \
        if (status_ != MILLRACE_OK)       \
            return status_;               \
    } while (0)

enum {
    THREADS = 256, /* the local_size_x of the three kernels */
    SEED_WORKGROUPS = 1024,
    BUFFERS_PER_LAYER = 9,
    OTHER_BUFFERS = 10
};

static const double norm_epsilon = 1e-5, rope_base = 10000;

typedef struct layer {
    millrace_array attention_norm, qkv, out, network_norm, gate, up, down; /* weights */
    millrace_array keys, values;                                           /* the cache */
} layer;

struct decoder {
    decoder_shape shape;
    millrace_device device;
    millrace_stream stream;
    millrace_kernel seed, embed, attend;
    millrace_graph graph;
    millrace_array embeddings, final_norm, classifier, rotations;
    millrace_array x, qkv, attended, hidden, logits;
    /* The token to add, and how many have been added. They are on the device so that every step is
     * the very same work, as a graph needs. */
    millrace_array state;
    uint32_t token_count, weight_count;
    millrace_buffer *buffers; /* all of them, to destroy */
    size_t buffer_count;
    layer layers[];
};

/* ---- One step ------------------------------------------------------------------------------- */

/* y = a * rms_norm(x, weight). With a gate, it is SwiGLU: that times silu of the gate's product. */
static millrace_status project(const decoder *d, millrace_array y, millrace_array a,
                               const millrace_array *weight, const millrace_array *gate)
{
    millrace_gemv_desc desc = {sizeof desc, .flags = MILLRACE_GEMV_RMS_NORM, .norm_weight = weight,
                               .norm_epsilon = norm_epsilon, .gate = gate};
    desc.epilogue.expression = gate ? "silu(gate) * product" : NULL;
    return millrace_gemv(d->stream, y, millrace_number(1), a, d->x, millrace_number(0), &desc);
}

/* x += a * v. */
static millrace_status add_to_x(const decoder *d, millrace_array a, millrace_array v)
{
    return millrace_gemv(d->stream, d->x, millrace_number(1), a, v, millrace_number(1), NULL);
}

static millrace_status queue_layer(const decoder *d, const layer *l)
{
    millrace_arg args[] = {millrace_whole(d->state.buffer),  millrace_whole(d->rotations.buffer),
                           millrace_whole(d->qkv.buffer),    millrace_whole(l->keys.buffer),
                           millrace_whole(l->values.buffer), millrace_whole(d->attended.buffer)};
    millrace_grid heads = {d->shape.heads, 1, 1};
    TRY(project(d, d->qkv, l->qkv, &l->attention_norm, NULL));
    TRY(millrace_launch(d->stream, d->attend, heads, args, 6, NULL, 0));
    TRY(add_to_x(d, l->out, d->attended));
    TRY(project(d, d->hidden, l->up, &l->network_norm, &l->gate));
    return add_to_x(d, l->down, d->hidden);
}

static millrace_status queue_step(const decoder *d)
{
    millrace_arg args[] = {millrace_whole(d->state.buffer), millrace_whole(d->embeddings.buffer),
                           millrace_whole(d->x.buffer)};
    millrace_grid grid = {(d->shape.width / 4 + THREADS - 1) / THREADS, 1, 1};
    TRY(millrace_launch(d->stream, d->embed, grid, args, 3, NULL, 0));
    for (uint32_t i = 0; i < d->shape.layers; i++)
        TRY(queue_layer(d, &d->layers[i]));
    TRY(project(d, d->logits, d->classifier, &d->final_norm, NULL));
    return millrace_reduce(d->stream, millrace_element(d->state.buffer, MILLRACE_U32, 0),
                           MILLRACE_REDUCE_ARGMAX, d->logits, MILLRACE_ALL_AXES);
}

static millrace_status refuse(const char *reason)
{
    millrace_set_last_error("decoder: %s", reason);
    return MILLRACE_ERROR_INVALID_ARGUMENT;
}

millrace_status decoder_step(decoder *d, uint32_t *next)
{
    if (d->token_count == d->shape.context)
        return refuse("the text fills the context");
    TRY(d->graph.id ? millrace_graph_launch(d->stream, d->graph) : queue_step(d));
    d->token_count++;
    return millrace_buffer_read(d->state.buffer, 0, next, sizeof *next);
}

millrace_status decoder_record(decoder *d)
{
    if (d->graph.id)
        return MILLRACE_OK;
    TRY(millrace_graph_begin(d->stream));
    millrace_status status = queue_step(d);
    TRY(millrace_graph_end(d->stream, status == MILLRACE_OK ? &d->graph : NULL));
    return status;
}

millrace_status decoder_feed(decoder *d, uint32_t token)
{
    if (token >= d->shape.vocabulary)
        return refuse("the token is not in the vocabulary");
    return millrace_buffer_write(d->state.buffer, 0, &token, sizeof token);
}

millrace_status decoder_restart(decoder *d)
{
    const uint32_t state[2] = {0};
    d->token_count = 0;
    return millrace_buffer_write(d->state.buffer, 0, state, sizeof state);
}

millrace_status decoder_read_logits(decoder *d, float *logits)
{
    return millrace_buffer_read(d->logits.buffer, 0, logits, d->shape.vocabulary * sizeof *logits);
}

/* ---- Setting up ----------------------------------------------------------------------------- */

static millrace_status run_out_of_memory(void)
{
    millrace_set_last_error("decoder: the host is out of memory");
    return MILLRACE_ERROR_OUT_OF_MEMORY;
}

static millrace_status make_vector(decoder *d, const char *label, millrace_dtype dtype,
                                   uint64_t count, millrace_array *made)
{
    millrace_buffer buffer;
    uint64_t size = count * (dtype == MILLRACE_F16 ? 2 : 4);
    TRY(millrace_buffer_create(
        d->device, MILLRACE_DESC(millrace_buffer_desc, .label = label, .size = size), &buffer));
    d->buffers[d->buffer_count++] = buffer;
    *made = millrace_vector(buffer, dtype, count);
    return MILLRACE_OK;
}

/* The weights that are made first have the seed 0, the next 1, and so on. */
static millrace_status make_weights(decoder *d, uint64_t count, float centre, float spread,
                                    millrace_array *made)
{
    TRY(make_vector(d, "weights", MILLRACE_F16, count, made));
    struct {
        uint32_t seed;
        float centre, spread;
    } push = {d->weight_count++, centre, spread};
    millrace_arg arg = millrace_whole(made->buffer);
    millrace_grid grid = {(uint32_t)fmin(SEED_WORKGROUPS, ceil((double)count / 8 / THREADS)), 1, 1};
    return millrace_launch(d->stream, d->seed, grid, &arg, 1, &push, sizeof push);
}

static millrace_status make_norm(decoder *d, millrace_array *made)
{
    return make_weights(d, d->shape.width, 1, 0.25f, made);
}

/* The spread is a power of two near 1 / sqrt(columns), so a product is about as large as x. */
static millrace_status make_matrix(decoder *d, uint64_t rows, uint64_t columns,
                                   millrace_array *made)
{
    TRY(make_weights(d, rows * columns, 0, ldexpf(1, -ilogb((double)columns) / 2), made));
    *made = millrace_matrix(made->buffer, MILLRACE_F16, rows, columns);
    return MILLRACE_OK;
}

static millrace_status make_layer(decoder *d, uint64_t kv_width, layer *l)
{
    const decoder_shape *s = &d->shape;
    TRY(make_norm(d, &l->attention_norm));
    TRY(make_matrix(d, s->width + 2 * kv_width, s->width, &l->qkv));
    TRY(make_matrix(d, s->width, s->width, &l->out));
    TRY(make_norm(d, &l->network_norm));
    TRY(make_matrix(d, s->hidden, s->width, &l->gate));
    TRY(make_matrix(d, s->hidden, s->width, &l->up));
    TRY(make_matrix(d, s->width, s->hidden, &l->down));
    TRY(make_vector(d, "keys", MILLRACE_F16, s->context * kv_width, &l->keys));
    return make_vector(d, "values", MILLRACE_F16, s->context * kv_width, &l->values);
}

/* Each pair of a head's elements turns at a rate of its own as the position grows. */
static millrace_status make_rotations(decoder *d, uint32_t head_size)
{
    size_t count = (size_t)d->shape.context * head_size;
    TRY(make_vector(d, "rotations", MILLRACE_F32, count, &d->rotations));
    float *table = malloc(count * sizeof *table);
    if (!table)
        return run_out_of_memory();
    for (size_t i = 0; i < count; i += 2) {
        size_t position = i / head_size;
        double angle = (double)position * pow(rope_base, -(double)(i % head_size) / head_size);
        table[i] = (float)cos(angle);
        table[i + 1] = (float)sin(angle);
    }
    millrace_status status =
        millrace_buffer_write(d->rotations.buffer, 0, table, count * sizeof *table);
    free(table);
    return status;
}

static millrace_status make_kernels(decoder *d, const decoder_code *code, uint32_t head_size)
{
    const millrace_constant constants[] = {{.id = 0, .value = head_size},
                                           {.id = 1, .value = d->shape.heads},
                                           {.id = 2, .value = d->shape.kv_heads},
                                           {.id = 3, .value = d->shape.context}};
    millrace_kernel_desc attend = code->attend;
    attend.constants = constants;
    attend.constant_count = 4;
    TRY(millrace_kernel_create(d->device, &code->seed, &d->seed));
    TRY(millrace_kernel_create(d->device, &code->embed, &d->embed));
    return millrace_kernel_create(d->device, &attend, &d->attend);
}

static millrace_status make_arrays(decoder *d, uint32_t head_size)
{
    const decoder_shape *s = &d->shape;
    uint64_t kv_width = (uint64_t)s->kv_heads * head_size;
    TRY(make_weights(d, (uint64_t)s->vocabulary * s->width, 0, 1, &d->embeddings));
    for (uint32_t i = 0; i < s->layers; i++)
        TRY(make_layer(d, kv_width, &d->layers[i]));
    TRY(make_norm(d, &d->final_norm));
    TRY(make_matrix(d, s->vocabulary, s->width, &d->classifier));
    TRY(make_rotations(d, head_size));
    TRY(make_vector(d, "x", MILLRACE_F32, s->width, &d->x));
    TRY(make_vector(d, "qkv", MILLRACE_F32, s->width + 2 * kv_width, &d->qkv));
    TRY(make_vector(d, "attended", MILLRACE_F32, s->width, &d->attended));
    TRY(make_vector(d, "hidden", MILLRACE_F32, s->hidden, &d->hidden));
    TRY(make_vector(d, "logits", MILLRACE_F32, s->vocabulary, &d->logits));
    return make_vector(d, "state", MILLRACE_U32, 2, &d->state);
}

millrace_status decoder_create(millrace_device device, decoder_shape shape,
                               const decoder_code *code, decoder **made)
{
    *made = NULL;
    uint32_t head_size = shape.heads ? shape.width / shape.heads : 0;
    if (head_size < 8 || THREADS % head_size != 0 || head_size * shape.heads != shape.width)
        return refuse("width / heads must be a power of two from 8 to 256");
    if (shape.kv_heads == 0 || shape.heads % shape.kv_heads != 0)
        return refuse("kv_heads must divide heads");
    decoder *d = *made = calloc(1, sizeof *d + shape.layers * sizeof(layer));
    size_t most_buffers = (size_t)BUFFERS_PER_LAYER * shape.layers + OTHER_BUFFERS;
    if (d)
        d->buffers = calloc(most_buffers, sizeof *d->buffers);
    if (!d || !d->buffers)
        return run_out_of_memory();
    d->shape = shape;
    d->device = device;
    TRY(millrace_stream_create(device, NULL, &d->stream));
    TRY(make_kernels(d, code, head_size));
    TRY(make_arrays(d, head_size));
    return decoder_restart(d);
}

static millrace_status destroy_objects(const decoder *d)
{
    const millrace_kernel kernels[] = {d->seed, d->embed, d->attend};
    for (size_t i = 0; i < 3 && kernels[i].id; i++)
        TRY(millrace_kernel_destroy(kernels[i]));
    for (size_t i = 0; i < d->buffer_count; i++)
        TRY(millrace_buffer_destroy(d->buffers[i]));
    if (d->graph.id)
        TRY(millrace_graph_destroy(d->graph));
    return d->stream.id ? millrace_stream_destroy(d->stream) : MILLRACE_OK;
}

millrace_status decoder_destroy(decoder *d)
{
    if (!d)
        return MILLRACE_OK;
    millrace_status status = destroy_objects(d);
    free(d->buffers);
    free(d);
    return status;
}
