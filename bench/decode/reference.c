/* Runs the decoder on the CPU. The weights are never stored: each is made from its seed when it is
 * needed, and then serves all of the prompt's tokens at once. */
#include "bench/decode/reference.h"

#include "bench/bench.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_THREADS = 32,
    WEIGHTS_PER_THREAD = 1 << 18 /* fewer are not worth starting one */
};

/* One element of a vector, for each of the prompt's tokens. */
typedef float each_token __attribute__((vector_size(PROMPT_LENGTH * sizeof(float))));

/* From -1 to 1, as in seed.comp. */
static float seeded(uint32_t seed, uint32_t index)
{
    uint32_t bits = index * 0x9e3779b1U;
    bits = ((bits ^ bits >> 15) + seed * 0x632be5abU) * 0x85ebca6bU;
    bits = (bits ^ bits >> 13) * 0xc2b2ae35U;
    return ((float)(int32_t)(bits >> 24) - 127.5f) / 128;
}

typedef struct row_range {
    each_token *y;
    const each_token *x;
    uint32_t seed, columns, begin, end;
} row_range;

static void *multiply_rows(void *argument)
{
    const row_range *r = argument;
    float spread = ldexpf(1, -ilogb(r->columns) / 2);
    for (uint32_t row = r->begin; row < r->end; row++) {
        each_token sum = {0};
        for (uint32_t i = 0; i < r->columns; i++)
            sum += seeded(r->seed, row * r->columns + i) * r->x[i];
        r->y[row] = spread * sum;
    }
    return NULL;
}

/* Returns the product of the next seed's matrix and x. */
static each_token *multiply(uint32_t *seed, uint32_t rows, uint32_t columns, const each_token *x)
{
    each_token *y = bench_allocate(rows, sizeof *y);
    double wanted =
        fmin((double)sysconf(_SC_NPROCESSORS_ONLN), 1.0 * rows * columns / WEIGHTS_PER_THREAD);
    uint32_t count = (uint32_t)fmax(1, fmin(wanted, MOST_THREADS));
    pthread_t threads[MOST_THREADS];
    row_range ranges[MOST_THREADS];
    for (uint32_t i = 0; i < count; i++) {
        ranges[i] = (row_range){y, x, *seed, columns, rows * i / count, rows * (i + 1) / count};
        if (pthread_create(&threads[i], NULL, multiply_rows, &ranges[i]) != 0)
            bench_fail("cannot start a thread for the decoder's reference");
    }
    for (uint32_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    ++*seed;
    return y;
}

static void normalise(uint32_t *seed, uint32_t width, const each_token *x, each_token *normal)
{
    for (int token = 0; token < PROMPT_LENGTH; token++) {
        double squares = 0;
        for (uint32_t i = 0; i < width; i++)
            squares += x[i][token] * x[i][token];
        float factor = (float)(1 / sqrt(squares / width + 1e-5));
        for (uint32_t i = 0; i < width; i++)
            normal[i][token] = x[i][token] * factor * (1 + seeded(*seed, i) / 4);
    }
    ++*seed;
}

static void rotate(each_token *heads, uint32_t count, uint32_t head_size)
{
    for (uint32_t i = 0; i < count; i += 2) {
        for (int token = 0; token < PROMPT_LENGTH; token++) {
            double angle = token * pow(10000, -(double)(i % head_size) / head_size);
            double first = heads[i][token], second = heads[i + 1][token];
            heads[i][token] = (float)(first * cos(angle) - second * sin(angle));
            heads[i + 1][token] = (float)(first * sin(angle) + second * cos(angle));
        }
    }
}

static void attend(uint32_t head_size, const each_token *query, const each_token *key,
                   const each_token *value, each_token *result)
{
    for (int token = 0; token < PROMPT_LENGTH; token++) {
        double weights[PROMPT_LENGTH], total = 0;
        for (int past = 0; past <= token; past++) {
            double score = 0;
            for (uint32_t i = 0; i < head_size; i++)
                score += query[i][token] * key[i][past];
            total += weights[past] = exp(score / sqrt(head_size));
        }
        for (uint32_t i = 0; i < head_size; i++) {
            double sum = 0;
            for (int past = 0; past <= token; past++)
                sum += weights[past] * value[i][past];
            result[i][token] = (float)(sum / total);
        }
    }
}

static void add_product(uint32_t *seed, uint32_t width, uint32_t columns, const each_token *v,
                        each_token *x)
{
    each_token *product = multiply(seed, width, columns, v);
    for (uint32_t i = 0; i < width; i++)
        x[i] += product[i];
    free(product);
}

static void run_layer(const decoder_shape *s, uint32_t *seed, each_token *x, each_token *spare)
{
    uint32_t head_size = s->width / s->heads, kv_width = s->kv_heads * head_size;
    normalise(seed, s->width, x, spare);
    each_token *qkv = multiply(seed, s->width + 2 * kv_width, s->width, spare);
    rotate(qkv, s->width + kv_width, head_size);
    for (size_t head = 0; head < s->heads; head++) {
        const each_token *key = qkv + s->width + head / (s->heads / s->kv_heads) * head_size;
        attend(head_size, qkv + head * head_size, key, key + kv_width, spare + head * head_size);
    }
    add_product(seed, s->width, s->width, spare, x);

    normalise(seed, s->width, x, spare);
    each_token *gate = multiply(seed, s->hidden, s->width, spare);
    each_token *up = multiply(seed, s->hidden, s->width, spare);
    for (uint32_t i = 0; i < s->hidden; i++) {
        for (int token = 0; token < PROMPT_LENGTH; token++)
            up[i][token] *= gate[i][token] / (1 + expf(-gate[i][token]));
    }
    add_product(seed, s->width, s->hidden, up, x);
    free(qkv);
    free(gate);
    free(up);
}

float *decode_reference(const decoder_shape *shape, const uint32_t prompt[PROMPT_LENGTH])
{
    each_token *x = bench_allocate(2 * (size_t)shape->width, sizeof *x), *spare = x + shape->width;
    for (uint32_t i = 0; i < shape->width; i++) {
        for (int token = 0; token < PROMPT_LENGTH; token++)
            x[i][token] = seeded(0, prompt[token] * shape->width + i);
    }
    uint32_t seed = 1;
    for (uint32_t i = 0; i < shape->layers; i++)
        run_layer(shape, &seed, x, spare);
    normalise(&seed, shape->width, x, spare);
    each_token *all = multiply(&seed, shape->vocabulary, shape->width, spare);
    float *logits = bench_allocate(shape->vocabulary, sizeof *logits);
    for (uint32_t i = 0; i < shape->vocabulary; i++)
        logits[i] = all[i][PROMPT_LENGTH - 1];
    free(all);
    free(x);
    return logits;
}
