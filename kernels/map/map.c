/* Implements millrace_map. It checks the inputs, decides how the kernel reads each of them, and
 * finds or compiles that kernel. */
#include "kernels/common/scalar.h"
#include "kernels/elementwise/vec4s.h"
#include "kernels/map/generated.h"
#include "kernels/map/source.h"

#include <stdio.h>
#include <string.h>

typedef struct map {
    map_expression e;
    operand out, arrays[MAP_MOST_INPUTS];
    bool needs_cutting; /* one of the arrays does */
    map_form form;
    /* The push constants, laid out as source.h describes. */
    uint32_t words[2 + MILLRACE_MAX_RANK + 2 * MAP_MOST_INPUTS];
    millrace_arg args[1 + MAP_MOST_INPUTS];
    size_t arg_count;
} map;

static millrace_status check_array(const operand *out, const operand *in)
{
    TRY(in->count == 1 ? operand_check_result_dtype(in, out) : operand_check_same_dtype(in, out));
    TRY(operand_check_broadcast(in, out));
    return operand_check_no_overlap(out, in, true);
}

static millrace_status check_inputs(map *m, const call *c)
{
    for (size_t i = 0; i < m->e.input_count; i++) {
        const millrace_map_input *input = &m->e.inputs[i];
        if (!input_is_array(input))
            continue;
        TRY(operand_init(&m->arrays[i], c->traits, input->name, input->array,
                         NUMBER_DTYPES | ANY_SIZE));
        TRY(check_array(&m->out, &m->arrays[i]));
        m->needs_cutting |= m->arrays[i].needs_cutting;
    }
    return MILLRACE_OK;
}

/* Sets the form's rank, the extents and each input's axes. Every axis costs the kernel a division
 * for each element, so axes of length 1 are dropped, and neighbouring axes are merged unless some
 * input is broadcast along only one of them. */
static void merge_axes(map *m)
{
    uint32_t *extents = &m->words[2], previous = 0;
    for (uint32_t back = 0; back < m->out.array.rank; back++) {
        uint32_t extent = (uint32_t)extent_from_end(&m->out, back), inputs_with_axis = 0;
        if (extent == 1)
            continue;
        for (size_t i = 0; i < m->e.input_count; i++)
            inputs_with_axis |=
                (input_is_array(&m->e.inputs[i]) && extent_from_end(&m->arrays[i], back) != 1) << i;
        if (m->form.rank == 0 || inputs_with_axis != previous) {
            for (size_t i = 0; i < m->e.input_count; i++)
                m->form.inputs[i].axes |= (inputs_with_axis >> i & 1) << m->form.rank;
            extents[m->form.rank++] = 1;
        }
        extents[m->form.rank - 1] *= extent;
        previous = inputs_with_axis;
    }
}

/* Returns the fastest way in which the kernel can read an array. */
static map_reading choose_reading(const map *m, const operand *in, uint32_t axes)
{
    if (in->count == 1)
        return in->array.dtype == m->out.array.dtype ? READ_SINGLE : READ_SINGLE_WIDE;
    if (in->count == m->out.count)
        return vec4s_aligned(&m->out, in) ? READ_FULL_ALIGNED : READ_FULL;
    bool vec4s_stay_in_rows = m->out.first % 4 == 0 && m->words[2] % 4 == 0;
    if (vec4s_stay_in_rows && !(axes & 1))
        return READ_BROADCAST_REPEATED;
    return vec4s_stay_in_rows && in->first % 4 == 0 ? READ_BROADCAST_ALIGNED : READ_BROADCAST;
}

/* Fills in the kernel's form, its arguments and its push constants. */
static millrace_status lay_out(map *m)
{
    m->form = (map_form){(uint8_t)m->e.dtype, (uint8_t)choose_vec4s_per_thread(&m->out),
                         .input_count = (uint8_t)m->e.input_count};
    m->words[0] = (uint32_t)m->out.count;
    m->words[1] = m->out.first;
    m->args[0] = m->out.arg;
    m->arg_count = 1;
    merge_axes(m);
    uint8_t word = 2 + m->form.rank;
    for (size_t i = 0; i < m->e.input_count; i++) {
        const millrace_map_input *input = &m->e.inputs[i];
        struct map_input_form *form = &m->form.inputs[i];
        form->word = word;
        if (input_is_array(input)) {
            form->reading = (uint8_t)choose_reading(m, &m->arrays[i], form->axes);
            m->args[m->arg_count++] = m->arrays[i].arg;
            m->words[word++] = m->arrays[i].first;
        } else {
            form->reading = READ_NUMBER;
            TRY(scalar_encode(input->name, input->value, m->e.dtype, &m->words[word]));
            word += m->e.dtype == MILLRACE_F64 ? 2 : 1;
        }
    }
    m->form.word_count = word;
    return MILLRACE_OK;
}

/* Every device has 128 bytes of push constants. Only inputs that are f64 numbers, which take two
 * words each, can need more. */
static millrace_status check_push_size(const map *m, const adapter_traits *traits)
{
    uint32_t room = traits->info.max_push_size / sizeof(uint32_t);
    if (m->form.word_count <= room)
        return MILLRACE_OK;
    return FAIL(MILLRACE_ERROR_UNSUPPORTED,
                "the f64 numbers among the inputs do not fit in this device's %u bytes of push "
                "values; give %u of them as arrays of one element",
                traits->info.max_push_size, m->form.word_count - room);
}

static millrace_status write_kernel(const call *c, const void *context, text_buffer *glsl)
{
    const map *m = context;
    return source_write(&m->form, &m->e, c->traits, glsl);
}

static millrace_status make_kernel(const call *c, const void *context, kernel_key key,
                                   const char *glsl, millrace_kernel *kernel)
{
    const map *m = context;
    char label[16];
    snprintf(label, sizeof label, "map %s", dtype_name(m->e.dtype));
    const millrace_constant constants[] = {{.id = 0, .value = ELEMENTWISE_THREADS},
                                           {.id = 1, .value = m->form.vec4s_per_thread}};
    return millrace_kernel_shared(
        c->device, key.bytes, key.size,
        MILLRACE_DESC(millrace_kernel_desc, .label = label, .glsl = glsl, .constants = constants,
                      .constant_count = COUNT_OF(constants),
                      .flags = MILLRACE_KERNEL_EVICTABLE | MILLRACE_KERNEL_PRESERVE_INF_NAN),
        kernel);
}

static const kernel_generator map_generator = {write_kernel, make_kernel};

/* The operands say all that the kernel needs to know of the piece. */
static millrace_status launch_piece(call *c, void *context, const piece *p)
{
    (void)p;
    map *m = context;
    TRY(lay_out(m));
    TRY(check_push_size(m, c->traits));
    TRY(expression_check_numbers(&m->e));
    generated_kernel kernel = {&map_generator, m, &m->e, &m->form, sizeof m->form};
    millrace_grid grid = call_grid(c, elementwise_workgroups(&m->out, m->form.vec4s_per_thread));
    return generated_launch(c, &kernel, grid, m->args, m->arg_count, m->words,
                            m->form.word_count * sizeof(uint32_t));
}

/* The work has the axes of the output. */
static millrace_status launch_in_pieces(call *c, map *m)
{
    cut_work work = {.rank = m->out.array.rank};
    memcpy(work.extents, m->out.array.shape, sizeof work.extents);
    work.operands[0] = pieces_broadcast(&m->out, work.rank);
    for (size_t i = 0, count = 1; i < m->e.input_count; i++) {
        if (input_is_array(&m->e.inputs[i]))
            work.operands[count++] = pieces_broadcast(&m->arrays[i], work.rank);
    }
    return pieces_launch(c, &work, launch_piece, m);
}

static millrace_status launch_map(call *c, millrace_array out, map_expression e)
{
    if (!e.text)
        return FAIL_INVALID("`expression` is NULL");
    TRY(expression_check_limits(&e, MAP_MOST_INPUTS));
    map m; /* too large to clear on every call */
    m.e = e;
    TRY(operand_init(&m.out, c->traits, "out", out, NUMBER_DTYPES | ANY_SIZE));
    m.needs_cutting = m.out.needs_cutting;
    TRY(check_inputs(&m, c));
    return m.needs_cutting && m.out.count > 0 ? launch_in_pieces(c, &m) : launch_piece(c, &m, NULL);
}

millrace_status millrace_map(millrace_stream stream, millrace_array out, const char *expression,
                             const millrace_map_input *inputs, size_t input_count)
{
    call c;
    TRY(call_begin(&c, stream, "map"));
    return call_end(
        &c, launch_map(&c, out, (map_expression){expression, out.dtype, inputs, input_count}));
}
