/* Implements the random generators. It checks the distribution's parameters, and turns them into
 * the numbers that random.comp takes. */
#include "kernels/common/scalar.h"
#include "kernels/elementwise/vec4s.h"

#include <float.h>
#include <math.h>

#include "kernels/elementwise/random.inc"
#include "kernels/elementwise/random_advance.inc"

typedef struct distribution {
    uint32_t per_block; /* elements from each 128-bit Philox block: 4, or 2 if each takes 64 bits */
    /* For a normal distribution, `base` is the mean and `spread` the deviation. For a uniform one,
     * `base` is the low end, and `spread` is half the width for floats or the number of values for
     * integers. `lowest` and `highest` are the dtype's first and last values in the range. */
    double base, spread, lowest, highest;
} distribution;

static const struct float_format {
    int fraction_bits, least_exponent;
    double largest;
} formats[] = {
    [MILLRACE_F32] = {23, -126, FLT_MAX},
    [MILLRACE_F64] = {52, -1022, DBL_MAX},
    [MILLRACE_F16] = {10, -14, 65504},
    [MILLRACE_BF16] = {7, -126, 0x1.fep127},
};

/* Returns the largest value of the dtype that is at most `limit`. Values that are subnormal in f32
 * are left out, because a device may flush them to zero. */
static double value_at_most(uint32_t dtype, double limit)
{
    if (DTYPE_BIT(dtype) & INDEX_DTYPES)
        return floor(limit);
    const struct float_format *format = &formats[dtype];
    double exponent = fmax(logb(limit), format->least_exponent);
    double step = ldexp(1, (int)exponent - format->fraction_bits);
    if (dtype != MILLRACE_F64 && fabs(limit) < FLT_MIN)
        step = fmax(step, FLT_MIN);
    return floor(limit / step) * step;
}

static millrace_status plan_uniform(distribution *d, uint32_t dtype, double low, double high)
{
    bool is_float = DTYPE_BIT(dtype) & FLOAT_DTYPES;
    double bottom = is_float ? -formats[dtype].largest : dtype == MILLRACE_I32 ? INT32_MIN : 0;
    double top = is_float ? formats[dtype].largest : bottom + 0x1p32;
    if (!(low >= bottom && high <= top && low < high))
        return FAIL_INVALID("`low` is %.17g and `high` is %.17g; for %s they must rise, from at "
                            "least %.17g to at most %.17g",
                            low, high, dtype_name(dtype), bottom, top);
    /* The kernel clamps floats to these two values of the dtype, so no rounding leaves the
     * range. */
    d->lowest = -value_at_most(dtype, -low);
    d->highest = value_at_most(dtype, nextafter(high, -INFINITY));
    if (d->lowest > d->highest)
        return FAIL_INVALID("%s has no value from `low`, %.17g, up to `high`, %.17g",
                            dtype_name(dtype), low, high);
    if (is_float) {
        d->base = low;
        d->spread = high / 2 - low / 2;
        return MILLRACE_OK;
    }
    /* 32 random bits would favour some values unless the number of values divides 2^32, so any
     * other number takes 64 bits. */
    uint32_t values = (uint32_t)(uint64_t)(d->highest - d->lowest + 1);
    d->per_block = values & (values - 1) ? 2 : 4;
    d->base = d->lowest;
    d->spread = dtype == MILLRACE_I32 ? (double)(int32_t)values : (double)values;
    return MILLRACE_OK;
}

static millrace_status plan_normal(distribution *d, uint32_t dtype, double mean, double deviation)
{
    double largest = formats[dtype].largest;
    if (!(fabs(mean) <= largest && deviation >= 0 && deviation <= largest))
        return FAIL_INVALID("`mean` is %g and `deviation` is %g; both must be finite in %s, and "
                            "`deviation` not negative",
                            mean, deviation, dtype_name(dtype));
    d->base = mean;
    d->spread = deviation;
    return MILLRACE_OK;
}

/* What a public call asks for. */
typedef struct request {
    const char *name;
    bool normal;
    double parameters[2]; /* the mean and the deviation, or the two ends of the range */
    uint64_t seed;
    /* The first element's position in the sequence is `start`, plus the counter if there is one. */
    uint64_t start;
    const millrace_array *counter;
} request;

typedef struct random_job {
    const request *asked;
    operand out, counter;
    distribution d;
} random_job;

static millrace_status launch_piece(call *c, void *context, const piece *p)
{
    const random_job *job = context;
    const request *asked = job->asked;
    const distribution *d = &job->d;
    /* The output stands in for a counter that the kernel does not read. */
    const operand *out = &job->out, *counter = asked->counter ? &job->counter : out;
    uint64_t start = asked->start + p->start[0];
    uint64_t most_skipped = asked->counter ? d->per_block - 1 : start % d->per_block;
    uint64_t blocks = out->count ? divide_up(most_skipped + out->count, d->per_block) : 0;
    struct {
        uint64_t seed, start;
        uint32_t numbers[4][2];
        uint32_t count, first, counter_first;
    } push = {asked->seed, start, {{0}}, (uint32_t)out->count, out->first, counter->first};
    const double numbers[] = {d->base, d->spread, d->lowest, d->highest};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        TRY(scalar_encode("the range", numbers[i], out->array.dtype, push.numbers[i]));
    return call_launch(c, &(launch){&random_shader, out->array.dtype,
                                    .constants = {ELEMENTWISE_THREADS, d->per_block, asked->normal,
                                                  asked->counter != NULL},
                                    .workgroups = divide_up(blocks, ELEMENTWISE_THREADS),
                                    LAUNCH_ARGS(out->arg, counter->arg), LAUNCH_PUSH(push)});
}

static millrace_status check_counter(const call *c, random_job *job)
{
    TRY(operand_init(&job->counter, c->traits, "counter", *job->asked->counter,
                     DTYPE_BIT(MILLRACE_U64)));
    if (job->counter.count != 1)
        return FAIL_INVALID("%s must have one element", operand_describe(&job->counter).text);
    return operand_check_no_overlap(&job->out, &job->counter, false);
}

/* This is a launch of its own, because every workgroup of every piece must read the old value. */
static millrace_status advance(const call *c, const operand *counter, uint64_t amount)
{
    uint32_t push[] = {(uint32_t)amount, (uint32_t)(amount >> 32), counter->first};
    return call_launch(c, &(launch){&random_advance_shader, MILLRACE_U32, .workgroups = amount > 0,
                                    LAUNCH_ARGS(counter->arg), LAUNCH_PUSH(push)});
}

static millrace_status generate(call *c, millrace_array out, const request *asked)
{
    random_job job = {asked, .d.per_block = out.dtype == MILLRACE_F64 ? 2 : 4};
    TRY(operand_init(&job.out, c->traits, "out", out,
                     (asked->normal ? FLOAT_DTYPES : NUMBER_DTYPES) | ANY_SIZE));
    if (asked->counter)
        TRY(check_counter(c, &job));
    TRY((asked->normal ? plan_normal : plan_uniform)(&job.d, out.dtype, asked->parameters[0],
                                                     asked->parameters[1]));
    uint64_t count = job.out.count;
    TRY(elementwise_launch(c, &job.out, NULL, launch_piece, &job));
    return asked->counter ? advance(c, &job.counter, count) : MILLRACE_OK;
}

static millrace_status run(millrace_stream stream, millrace_array out, request asked)
{
    call c;
    TRY(call_begin(&c, stream, asked.name));
    return call_end(&c, generate(&c, out, &asked));
}

millrace_status millrace_random_uniform(millrace_stream stream, millrace_array out, uint64_t seed,
                                        uint64_t counter, double low, double high)
{
    return run(stream, out, (request){"random_uniform", false, {low, high}, seed, counter, NULL});
}

millrace_status millrace_random_normal(millrace_stream stream, millrace_array out, uint64_t seed,
                                       uint64_t counter, double mean, double deviation)
{
    return run(stream, out,
               (request){"random_normal", true, {mean, deviation}, seed, counter, NULL});
}

millrace_status millrace_random_uniform_next(millrace_stream stream, millrace_array out,
                                             uint64_t seed, millrace_array counter, double low,
                                             double high)
{
    return run(stream, out,
               (request){"random_uniform_next", false, {low, high}, seed, 0, &counter});
}

millrace_status millrace_random_normal_next(millrace_stream stream, millrace_array out,
                                            uint64_t seed, millrace_array counter, double mean,
                                            double deviation)
{
    return run(stream, out,
               (request){"random_normal_next", true, {mean, deviation}, seed, 0, &counter});
}
