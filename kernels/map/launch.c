/* Launches a formula's kernel, with its arguments and words as form.h lays them out.
 *
 * Work that is too large for one launch is cut into pieces. Where that cuts the inner axes, each
 * piece adds its parts to the same tally, and the last piece combines them. */
#include "kernels/common/scalar.h"
#include "kernels/common/tally.h"
#include "kernels/map/generated.h"
#include "kernels/map/plan.h"
#include "kernels/map/source.h"

#include <stdio.h>

enum {
    /* A number may be used in ten dtypes. That is more words than any view has. */
    MOST_WORDS = REDUCTION_WORDS + MILLRACE_MAX_RANK + FORM_MOST_VARIABLES * 2 * 10,
    /* A launch has at most this many results, and so many elements in each. That keeps the
     * kernel's counts, with their padding, within 32 bits. */
    MOST_IN_LAUNCH = 1 << 30,
    MOST_PARTS = 1 << 20, /* of all of a launch's results together, unless each has only one */
    /* Pieces that share a tally have at most this many results. */
    MOST_SHARING_RESULTS = 1 << 14
};

typedef struct formula_launch {
    formula_work work;
    formula_plan plan;
    uint64_t most_parts; /* of one result in one launch */
    /* The tally's size is 0 if there is none. */
    millrace_arg tally;
    uint64_t counters, earlier_parts;
    uint32_t words[MOST_WORDS];
    millrace_arg args[FORM_MOST_VARIABLES + 2];
    size_t arg_count;
} formula_launch;

static uint8_t add_arg(formula_launch *l, millrace_arg arg)
{
    l->args[l->arg_count] = arg;
    return (uint8_t)l->arg_count++;
}

static uint8_t bind_view(formula_launch *l, uint32_t variable)
{
    const formula_job *job = l->work.job;
    millrace_arg arg = job->variables[variable].o.arg;
    for (uint32_t output = 0; output < job->f.output_count && variable >= job->f.output_count;
         output++) {
        const millrace_arg *other = &l->args[output];
        if (other->buffer.id == arg.buffer.id && other->offset == arg.offset &&
            other->size == arg.size)
            return (uint8_t)output;
    }
    return add_arg(l, arg);
}

static millrace_status add_number(formula_launch *l, uint32_t input)
{
    const formula_job *job = l->work.job;
    const formula_name *number = &job->f.inputs[input];
    for (uint32_t dtypes = job->summary.number_dtypes[input]; dtypes; dtypes &= dtypes - 1) {
        uint32_t dtype = (uint32_t)__builtin_ctz(dtypes),
                 *bits = &l->words[l->plan.form.word_count];
        millrace_status status = scalar_encode(number->name, number->value, dtype, bits);
        if (status != MILLRACE_OK)
            return FAIL(status,
                        "%s; a number takes the dtype of what it is used with, so convert "
                        "that, as in f32(x)",
                        millrace_last_error());
        l->plan.form.word_count += 2;
    }
    return MILLRACE_OK;
}

static millrace_status add_variable(formula_launch *l, uint32_t variable, const uint64_t *extents)
{
    const formula_job *job = l->work.job;
    form *f = &l->plan.form;
    struct variable_form *v = &f->variables[variable];
    v->first_word = f->word_count;
    v->binding = NO_BINDING;
    if (!((job->views | job->indices) >> variable & 1))
        return add_number(l, variable - job->f.output_count);
    const cut_operand *view = &l->work.cut.operands[l->work.operand_of[variable]];
    if (job->views >> variable & 1) {
        v->binding = bind_view(l, variable);
        l->words[f->word_count++] = pieces_origin(view, f->rank, extents);
    } else {
        l->words[f->word_count++] = (uint32_t)view->o->array.offset;
        l->words[f->word_count++] = (uint32_t)(view->o->array.offset >> 32);
    }
    for (uint32_t axis = f->rank; axis-- > 0;) {
        if (view->strides[axis] != 0)
            l->words[f->word_count++] = (uint32_t)view->strides[axis];
    }
    return MILLRACE_OK;
}

static millrace_status lay_out(formula_launch *l, const uint64_t *extents)
{
    form *f = &l->plan.form;
    l->words[SKEW_WORD] = l->plan.skew;
    l->arg_count = 0;
    f->word_count = (uint16_t)form_extents_word(f);
    for (uint32_t axis = f->rank; axis-- > 0;)
        l->words[f->word_count++] = (uint32_t)extents[axis];
    for (uint32_t variable = 0; variable < f->variable_count; variable++)
        TRY(add_variable(l, variable, extents));
    return MILLRACE_OK;
}

static millrace_status write_kernel(const call *c, const void *context, text_buffer *glsl)
{
    const formula_launch *l = context;
    compiled_formula compiled;
    TRY(formula_compile(&l->work.job->f, &compiled));
    source_write(&l->plan.form, &compiled, c->traits, glsl);
    return MILLRACE_OK;
}

static millrace_status make_kernel(const call *c, const void *context, kernel_key key,
                                   const char *glsl, millrace_kernel *kernel)
{
    const formula_launch *l = context;
    const form *f = &l->plan.form;
    const formula *source = &l->work.job->f;
    /* A map's output has no name of the caller's. */
    const char *name = source->flags & FORMULA_NO_REDUCTIONS ? c->name : source->outputs[0].name;
    char label[FORMULA_LONGEST_NAME + sizeof " bool32"];
    snprintf(label, sizeof label, "%s %s", name, dtype_name(source->outputs[0].dtype));
    const millrace_constant constants[] = {{.id = 0, .value = f->threads},
                                           {.id = 1, .value = f->team_size},
                                           {.id = 2, .value = f->interleave},
                                           {.id = 3, .value = f->unroll}};
    return millrace_kernel_shared(
        c->device, key.bytes, key.size,
        MILLRACE_DESC(millrace_kernel_desc, .label = label, .glsl = glsl, .constants = constants,
                      .constant_count = COUNT_OF(constants),
                      .flags = MILLRACE_KERNEL_EVICTABLE | MILLRACE_KERNEL_PRESERVE_INF_NAN),
        kernel);
}

/* Launches the plan. With `combines`, this launch also finishes the results in the tally. */
static millrace_status launch_plan(call *c, formula_launch *l, bool combines)
{
    static const kernel_generator generator = {write_kernel, make_kernel};
    formula_plan *plan = &l->plan;
    form *f = &plan->form;
    l->words[RUNS_WORD] = (uint32_t)plan->runs;
    if (f->reduced_outputs) {
        l->words[RESULTS_WORD] = (uint32_t)plan->results;
        l->words[PARTS_WORD] = (uint32_t)plan->parts;
        l->words[PART_RUNS_WORD] = (uint32_t)plan->part_runs;
        l->words[EARLIER_PARTS_WORD] = (uint32_t)l->earlier_parts;
        l->earlier_parts += plan->parts;
        l->words[ALL_PARTS_WORD] = combines ? (uint32_t)l->earlier_parts : 0;
        l->words[TALLY_WORD] = (uint32_t)l->counters;
    }
    size_t view_args = l->arg_count, push_size = f->word_count * sizeof(uint32_t);
    f->tally_binding = l->tally.size ? add_arg(l, l->tally) : NO_BINDING;
    f->words_binding = NO_BINDING;
    if (push_size > c->traits->info.max_push_size) {
        millrace_buffer words;
        TRY(call_scratch_buffer(c, push_size, l->words, &words));
        f->words_binding = add_arg(l, millrace_whole(words));
        push_size = 0;
    }
    size_t arg_count = l->arg_count;
    l->arg_count = view_args;
    generated_kernel kernel = {&generator, l, &l->work.job->f, f,
                               offsetof(form, variables) +
                                   f->variable_count * sizeof *f->variables};
    return generated_launch(c, &kernel, call_grid(c, plan->workgroups), l->args, arg_count,
                            l->words, push_size);
}

/* Divides a tally's room among `sharers`, and returns the parts that each may have, at least 1. The
 * room is a quarter of a binding, which leaves space for the counters and make_tally's extra part.
 */
static uint64_t share_of_parts(const call *c, const formula_launch *l, uint64_t sharers)
{
    uint64_t room =
        smaller(MOST_PARTS, c->traits->info.max_storage_binding / totals_size(l->work.job) / 4);
    return larger(room / sharers, 1);
}

/* The tally has room for one more part than asked, which a launch of no runs may add. */
static millrace_status make_tally(call *c, formula_launch *l, uint64_t results, uint64_t parts)
{
    l->counters = results;
    return tally_create(c, results, results * (parts + 1), totals_size(l->work.job), &l->tally);
}

static millrace_status launch_piece(call *c, void *context, const piece *p)
{
    formula_launch *l = context;
    formula_plan *plan = &l->plan;
    bool is_first = true, is_last = true; /* of its results' pieces */
    for (uint32_t axis = l->work.outer_rank; axis < l->work.cut.rank; axis++) {
        is_first &= p->start[axis] == 0;
        is_last &= p->start[axis] + p->extents[axis] == l->work.cut.extents[axis];
    }
    plan_launch(plan, c->traits, &l->work, p->extents, l->most_parts);
    TRY(lay_out(l, p->extents));
    if (is_first)
        l->earlier_parts = 0;
    if (is_first && is_last) {
        l->tally.size = l->counters = 0;
        if (plan->parts > 1)
            TRY(make_tally(c, l, plan->results, plan->parts));
    }
    bool combines = c->traits->workgroups_share_memory || !l->tally.size;
    TRY(launch_plan(c, l, is_last && combines));
    if (!is_last || combines)
        return MILLRACE_OK;
    /* This device's workgroups cannot see each other's parts within a launch. So one more launch,
     * with no runs of its own, combines them. */
    plan->workgroups /= plan->parts;
    plan->parts = 1;
    plan->runs = 0;
    return launch_plan(c, l, true);
}

/* Lowers the largest piece's extents on some axes, the first ones first, until they hold at most
 * `most` elements. Returns how many they hold. */
static uint64_t limit_axes(cut_work *cut, uint32_t begin, uint32_t end, uint64_t most)
{
    uint64_t count = 1;
    for (uint32_t axis = end; axis-- > begin;) {
        uint64_t extent = cut->most[axis] ? cut->most[axis] : cut->extents[axis];
        cut->most[axis] = larger(smaller(extent, most / count), 1);
        count *= cut->most[axis];
    }
    return count;
}

static uint64_t count_pieces(const cut_work *cut, uint32_t first_axis)
{
    uint64_t count = 1;
    for (uint32_t axis = first_axis; axis < cut->rank; axis++)
        count *= divide_up(cut->extents[axis], cut->most[axis]);
    return count;
}

/* Makes the tally for the pieces of each result, and gives a piece few enough results for it. */
static millrace_status share_tally(call *c, formula_launch *l, uint64_t inner_pieces)
{
    uint64_t results =
        limit_axes(&l->work.cut, 0, l->work.outer_rank,
                   smaller(MOST_SHARING_RESULTS, share_of_parts(c, l, inner_pieces)));
    l->most_parts = share_of_parts(c, l, results * inner_pieces);
    plan_launch(&l->plan, c->traits, &l->work, l->work.cut.most, l->most_parts);
    l->most_parts = l->plan.parts;
    return make_tally(c, l, results, inner_pieces * l->most_parts);
}

millrace_status job_launch(call *c, formula_job *job)
{
    formula_launch l; /* too large to clear on every call */
    cut_work *cut = &l.work.cut;
    plan_work(&l.work, job);
    l.tally.size = l.counters = 0;
    uint64_t count = 1;
    for (uint32_t axis = 0; axis < cut->rank; axis++)
        count *= cut->extents[axis];
    /* A piece has a little less room than a whole view. So whatever the reason for cutting, the
     * pieces must be fitted to the bindings before they are counted. */
    bool needs_cutting = count > MOST_IN_LAUNCH;
    for (uint32_t mask = job->views | job->indices; mask; mask &= mask - 1)
        needs_cutting |= job->variables[__builtin_ctz(mask)].o.needs_cutting;
    if (needs_cutting)
        TRY(pieces_plan(c->traits, cut));
    uint32_t outer_rank = l.work.outer_rank;
    uint64_t results = limit_axes(cut, 0, outer_rank, MOST_IN_LAUNCH);
    limit_axes(cut, outer_rank, cut->rank, MOST_IN_LAUNCH);
    l.most_parts = share_of_parts(c, &l, results);
    if (!needs_cutting) {
        piece whole = {{0}, {0}};
        for (uint32_t axis = 0; axis < cut->rank; axis++)
            whole.extents[axis] = cut->extents[axis];
        return launch_piece(c, &l, &whole);
    }
    if (job->reduced_outputs && count_pieces(cut, outer_rank) > 1)
        TRY(share_tally(c, &l, count_pieces(cut, outer_rank)));
    return pieces_launch(c, cut, launch_piece, &l);
}
