/* Implements millrace_histogram.
 *
 * To count exactly as NumPy does, the host computes the bins' edges in doubles, by the same steps
 * as numpy.linspace. It converts them to the dtype that x is computed in and uploads them, and the
 * kernel compares each element with them. */
#include "kernels/common/scalar.h"
#include "kernels/reduce/team.h"

#include "kernels/reduce/histogram.inc"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* The counts of this many bins fill the 16 KiB of shared memory that every device has. */
    MOST_SHARED_BINS = 4096,
    /* The bounds on a thread's elements. The upper one is high, so that adding each workgroup's
     * counts to the output costs little beside counting. */
    FEWEST_PER_THREAD = 16,
    MOST_PER_THREAD = 256,
    LOADS_IN_FLIGHT = 4,    /* elements that a thread loads before it counts one */
    WORKGROUPS_PER_UNIT = 8 /* threads get more elements only once there are this many */
};

typedef struct binning {
    operand out, x;
    double low, high;
    /* How many bins start at or below the dtype's largest value; any after them stay empty. It is 0
     * if the whole range lies outside the dtype's. */
    uint32_t reachable_bins;
} binning;

static double edge_at(const binning *b, uint64_t index)
{
    double width = b->high - b->low, bins = (double)b->out.count, step = width / bins;
    /* This is volatile so that no compiler fuses the product and the sum, which NumPy rounds
     * separately. */
    volatile double distance = step == 0 ? (double)index / bins * width : (double)index * step;
    return distance + b->low;
}

/* Counts the reachable bins. Writes the least value of each to `edges`, followed by the greatest
 * value that the last one holds. */
static millrace_status encode_edges(binning *b, uint32_t dtype, char *edges)
{
    bool is_integer = DTYPE_BIT(dtype) & INDEX_DTYPES;
    double highest = dtype == MILLRACE_F64 ? DBL_MAX : FLT_MAX, lowest = -highest;
    if (is_integer) {
        lowest = dtype == MILLRACE_I32 ? INT32_MIN : 0;
        highest = dtype == MILLRACE_I32 ? INT32_MAX : UINT32_MAX;
    }
    if (b->high < lowest)
        return MILLRACE_OK;
    size_t bytes = dtype_bytes(dtype);
    uint32_t bits[2];
    for (; b->reachable_bins < b->out.count; b->reachable_bins++) {
        double edge = fmax(edge_at(b, b->reachable_bins), lowest);
        if (edge > highest)
            break;
        TRY(scalar_encode("edge", is_integer ? ceil(edge) : edge, dtype, bits));
        memcpy(edges + b->reachable_bins * bytes, bits, bytes);
    }
    TRY(scalar_encode("high", fmin(is_integer ? floor(b->high) : b->high, highest), dtype, bits));
    memcpy(edges + b->reachable_bins * bytes, bits, bytes);
    return MILLRACE_OK;
}

static millrace_status upload_edges(call *c, binning *b, operand *edges)
{
    uint32_t dtype = dtype_widened(b->x.array.dtype);
    TRY(call_scratch(c, dtype, b->out.count + 1, edges));
    char *values = calloc(edges->count, dtype_bytes(dtype));
    if (!values)
        return FAIL(MILLRACE_ERROR_OUT_OF_MEMORY, "out of host memory for %" PRIu64 " edges",
                    edges->count);
    millrace_status status = encode_edges(b, dtype, values);
    if (status == MILLRACE_OK)
        status = millrace_upload(c->stream, edges->array.buffer, 0, values,
                                 edges->count * dtype_bytes(dtype));
    free(values);
    return status;
}

static millrace_status launch_count(const call *c, const binning *b, const operand *edges)
{
    uint32_t threads = team_usual_threads(c->traits);
    uint64_t busy_threads = (uint64_t)c->traits->compute_units * WORKGROUPS_PER_UNIT * threads;
    uint64_t per_thread =
        larger(FEWEST_PER_THREAD, power_of_two_for(b->x.count / busy_threads, MOST_PER_THREAD));
    struct {
        uint32_t out_first, x_first, count, workgroup_length, bins;
        float low, bins_per_unit;
    } push = {b->out.first,
              b->x.first,
              (uint32_t)b->x.count,
              (uint32_t)per_thread * threads,
              b->reachable_bins,
              (float)b->low,
              (float)((double)b->out.count / (b->high - b->low))};
    bool in_shared = b->reachable_bins <= MOST_SHARED_BINS;
    return call_launch(c,
                       &(launch){&histogram_shader, b->x.array.dtype,
                                 .constants = {threads, in_shared ? MOST_SHARED_BINS : 1, in_shared,
                                               traits_loads(c->traits, LOADS_IN_FLIGHT)},
                                 .workgroups = divide_up(b->x.count, push.workgroup_length),
                                 LAUNCH_ARGS(b->out.arg, b->x.arg, edges->arg), LAUNCH_PUSH(push)});
}

static millrace_status histogram(call *c, millrace_array out, millrace_array x, double low,
                                 double high)
{
    /* NumPy widens an empty range in the same way. */
    double margin = low == high ? 0.5 : 0;
    binning b = {.low = low - margin, .high = high + margin};
    TRY(operand_init(&b.out, c->traits, "out", out, INDEX_DTYPES));
    TRY(operand_init(&b.x, c->traits, "x", x, NUMBER_DTYPES));
    if (out.rank != 1 || b.out.count == 0)
        return FAIL_INVALID("%s must be a vector of one bin or more",
                            operand_describe(&b.out).text);
    if (low > high || !isfinite(high - low))
        return FAIL_INVALID(
            "`low` is %g and `high` is %g; they must be in that order, and a finite "
            "distance apart",
            low, high);
    TRY(operand_check_no_overlap(&b.out, &b.x, false));
    operand edges;
    TRY(upload_edges(c, &b, &edges));
    uint32_t zero = 0;
    TRY(millrace_fill(c->stream, out.buffer, out.offset * sizeof zero, b.out.count * sizeof zero,
                      &zero, sizeof zero));
    return b.reachable_bins == 0 ? MILLRACE_OK : launch_count(c, &b, &edges);
}

millrace_status millrace_histogram(millrace_stream stream, millrace_array out, millrace_array x,
                                   double low, double high)
{
    call c;
    TRY(call_begin(&c, stream, "histogram"));
    return call_end(&c, histogram(&c, out, x, low, high));
}
