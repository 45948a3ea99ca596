/* Chooses and launches the kernels of a prefix sum.
 *
 * scan_rows.comp takes the last axis, and scan_columns.comp takes other axes and short rows. An
 * axis that is too long for one workgroup or thread is split into parts, and each part then needs
 * its carry, the sum of all parts before it. There are two ways to get that:
 * - Decoupled look-back takes one pass (look_back.glsl). It is only for rows, on a device whose
 *   workgroups may wait for each other.
 * - Reduce-then-scan works everywhere. One pass sums each part, those sums are scanned in turn as a
 *   level of their own, and a last pass scans each part from its carry. */
#include "kernels/scan/prefix_sum.h"

#include "kernels/scan/scan_columns.inc"
#include "kernels/scan/scan_rows.inc"

/* Matches the constants in scan.glsl, which explains them. */
typedef enum stage {
    WHOLE,
    SUM_PARTS,
    ADD_CARRIES,
    LOOK_BACK
} stage;

enum {
    STAGE_ID = 2,  /* the constant_id of STAGE */
    LEVELS_ID = 5, /* and of LEVELS, in look_back.glsl */
    /* Up to this length, one thread for each row is faster than a mostly idle subgroup. */
    SHORT_ROW = 32,
    /* The bounds on a part of a column. The lower one makes each level of sums that much smaller
     * than the last. The upper one bounds the rounding error and a thread's loop. */
    SHORTEST_PART = 64,
    LONGEST_PART = 4096,
    THREADS_PER_UNIT = 1024, /* enough on a compute unit to keep the memory busy */
    COUNTER_ENTRIES = 32     /* as in look_back.glsl */
};

/* Matches the push constants in scan.glsl. */
typedef struct scan_push {
    uint32_t out_first, x_first;
    uint32_t axis_length, inner;
    uint32_t part_length, parts;
    uint32_t task_count;
    uint32_t exclusive;
} scan_push;

typedef struct plan {
    launch launch;
    scan_push push;
    bool may_look_back;
} plan;

static void split_axis(plan *p, const prefix_sum *s, uint64_t part_length)
{
    uint64_t parts = divide_up(s->axis_length, part_length);
    p->push = (scan_push){s->out->first,
                          s->x->first,
                          (uint32_t)s->axis_length,
                          (uint32_t)s->inner,
                          (uint32_t)part_length,
                          (uint32_t)parts,
                          (uint32_t)(s->outer * parts * s->inner),
                          s->exclusive};
}

static plan plan_rows(const adapter_traits *traits, const prefix_sum *s)
{
    uint32_t lanes = (uint32_t)larger(traits->subgroup_size, 1), threads = PORTABLE_THREADS,
             vec4s_per_thread = 2;
    if (traits->has_full_subgroups && !traits->is_cpu) {
        threads = (uint32_t)smaller(256, traits->most_threads);
        vec4s_per_thread = traits_fit(traits, s->x->array.dtype == MILLRACE_F64 ? 6 : 12);
        /* A shorter row gets a smaller tile. There are only a few sizes, since each is a
         * pipeline. */
        if (s->axis_length <= (uint64_t)threads * 4 * 2)
            vec4s_per_thread = (uint32_t)smaller(vec4s_per_thread, 2);
        if (s->axis_length <= (uint64_t)lanes * 4 * 2)
            threads = lanes;
    }
    bool aligned = (s->out->first | s->x->first | (s->outer > 1 ? s->axis_length : 0)) % 4 == 0;
    plan p = {{&scan_rows_shader, s->x->array.dtype, traits->has_full_subgroups,
               traits->subgroup_size,
               .constants = {threads, lanes, WHOLE, vec4s_per_thread, aligned, 1}},
              .may_look_back = lanes > 1 && traits->workgroups_make_progress};
    split_axis(&p, s, (uint64_t)threads * vec4s_per_thread * 4);
    p.launch.workgroups = p.push.task_count;
    return p;
}

static plan plan_columns(const adapter_traits *traits, const prefix_sum *s)
{
    bool in_place = s->out->array.buffer.id == s->x->array.buffer.id &&
                    s->out->array.offset == s->x->array.offset;
    plan p = {.launch = {&scan_columns_shader, s->x->array.dtype,
                         .constants = {PORTABLE_THREADS, 1, WHOLE, in_place}}};
    uint64_t parts =
        larger(1, (uint64_t)traits->compute_units * THREADS_PER_UNIT / (s->outer * s->inner));
    split_axis(&p, s,
               smaller(larger(divide_up(s->axis_length, parts), SHORTEST_PART), LONGEST_PART));
    p.launch.workgroups = divide_up(p.push.task_count, PORTABLE_THREADS);
    return p;
}

/* Launches one stage of a plan. WHOLE does not use `carries`, so any operand may stand in. */
static millrace_status launch_stage(const call *c, const prefix_sum *s, const plan *p, stage which,
                                    const operand *carries)
{
    const millrace_arg args[] = {s->out->arg, s->x->arg, carries->arg};
    launch l = p->launch;
    l.constants[STAGE_ID] = which;
    l.args = args;
    l.arg_count = COUNT_OF(args);
    l.push = &p->push;
    l.push_size = sizeof p->push;
    return call_launch(c, &l);
}

/* Launches the single pass, with zeroed memory for the tiles to post their sums in. */
static millrace_status look_back(call *c, const prefix_sum *s, plan *p)
{
    const uint32_t zero = 0, entry_words = dtype_bytes(dtype_widened(s->x->array.dtype)) / 2;
    operand posted_sums;
    TRY(call_scratch(c, MILLRACE_U32,
                     (COUNTER_ENTRIES + 2 * (uint64_t)p->push.task_count) * entry_words,
                     &posted_sums));
    TRY(millrace_fill(c->stream, posted_sums.array.buffer, 0, posted_sums.arg.size, &zero,
                      sizeof zero));
    uint64_t lanes = c->traits->subgroup_size;
    for (uint64_t covered = lanes; covered < p->push.parts; covered *= lanes)
        p->launch.constants[LEVELS_ID]++;
    return launch_stage(c, s, p, LOOK_BACK, &posted_sums);
}

/* Goes up the levels, summing parts, until one can be scanned in a single launch. Then comes back
 * down, scanning each level with the carries from the level above. */
static millrace_status launch_levels(call *c, const prefix_sum *s)
{
    /* Each level is at most 1/SHORTEST_PART of the last, so a 32-bit count needs no more levels. */
    enum {
        MOST_LEVELS = 6
    };
    prefix_sum levels[MOST_LEVELS + 1];
    plan plans[MOST_LEVELS + 1];
    operand carries[MOST_LEVELS];
    size_t top = 0;
    levels[0] = *s;
    for (;; top++) {
        const prefix_sum *now = &levels[top];
        plan *p = &plans[top];
        *p = now->inner == 1 && now->axis_length > SHORT_ROW ? plan_rows(c->traits, now)
                                                             : plan_columns(c->traits, now);
        if (p->push.parts == 1 || p->may_look_back)
            break;
        operand *made = &carries[top];
        TRY(call_scratch(c, dtype_widened(s->x->array.dtype), p->push.task_count, made));
        TRY(launch_stage(c, now, p, SUM_PARTS, made));
        levels[top + 1] = (prefix_sum){made, made, now->outer, p->push.parts, now->inner, true};
    }
    TRY(plans[top].push.parts == 1
            ? launch_stage(c, &levels[top], &plans[top], WHOLE, levels[top].out)
            : look_back(c, &levels[top], &plans[top]));
    while (top-- > 0)
        TRY(launch_stage(c, &levels[top], &plans[top], ADD_CARRIES, &carries[top]));
    return MILLRACE_OK;
}

millrace_status prefix_sum_launch(const call *c, const prefix_sum *s)
{
    call own = {"running sums", c->stream, c->device, c->traits, .scratch_count = 0};
    return call_end(&own, launch_levels(&own, s));
}
