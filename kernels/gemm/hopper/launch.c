/* Fills in the form and the parameters of product.ptx, and launches it as a CUDA kernel. */
#include "kernels/gemm/hopper/launch.h"

#include "kernels/gemm/hopper/plan.h"
#include "kernels/gemm/hopper/source.h"

#include <stdio.h>
#include <string.h>

enum {
    /* The blocks that run together cover a patch of the output with this many rows. It is about
     * square, which makes the most of the cache. */
    BAND_ROWS = 2048,
    MOST_POINTERS = 5 + EPILOGUE_MOST_INPUTS,
    MOST_WORDS = 4 * MOST_POINTERS + 16
};

/* A launch in the making. The parameters are added in the order in which product.ptx has them. */
typedef struct hopper_launch {
    hopper_form form;
    const gemm_plan *plan;
    const formula *e;
    millrace_arg args[MOST_POINTERS];
    uint32_t words[MOST_WORDS];
    bool is_pointer[MOST_POINTERS + MOST_WORDS];
    size_t arg_count, word_count;
} hopper_launch;

static void add_words(hopper_launch *l, const void *words, size_t size)
{
    memcpy(l->words + l->word_count, words, size);
    l->word_count += size / sizeof(uint32_t);
}

/* Adds a pointer, and the words that say what it points to. */
static void add_array(hopper_launch *l, millrace_arg arg, const void *words, size_t size)
{
    l->is_pointer[l->arg_count + l->word_count] = true;
    l->args[l->arg_count++] = arg;
    add_words(l, words, size);
}

static void add_divisor(hopper_launch *l, uint64_t divisor)
{
    uint32_t words[] = {(uint32_t)divisor,
                        (uint32_t)smaller((UINT64_C(1) << 32) / divisor, UINT32_MAX)};
    add_words(l, words, sizeof words);
}

/* Adds an input of the epilogue as a batch of matrices, with a distance of 0 along each axis that
 * it is broadcast along. A number needs no pointer, so the output stands in for one. */
static void add_input(hopper_launch *l, const product *p, const struct epilogue_input_form *input)
{
    bool is_array = input->kind != EPILOGUE_NUMBER;
    uint32_t columns = input->has_columns ? p->shape.n : 1;
    uint32_t rows = input->has_rows ? p->shape.m : 1;
    placement at = {p->epilogue->words[input->word], input->has_rows ? columns : 0,
                    input->batch_axes ? rows * columns : 0};
    if (input->kind == EPILOGUE_OUTPUT)
        at = p->out.at;
    add_array(l, is_array ? p->epilogue->args[input->arg] : p->out.arg, &at, sizeof at);
    l->form.inputs[l->form.input_count++] =
        (hopper_array_form){is_array, input->dtype, input->has_rows, input->has_columns,
                            matrices_are_aligned(&(matrices){.at = at, .columns = columns}, 4)};
}

/* Adds the sizes and the order of the tiles, and returns how many tiles there are. */
static uint32_t add_tiles(hopper_launch *l, const gemm_shape *s, const gemm_plan *plan)
{
    uint64_t down = divide_up(s->m, plan->tile_m), across = divide_up(s->n, plan->tile_n);
    uint64_t band_height = smaller(BAND_ROWS / plan->tile_m, down);
    uint32_t last_band = (uint32_t)((down - 1) / band_height);
    uint32_t tile_count = (uint32_t)(down * across * plan->parts * s->batch);
    add_words(l, (uint32_t[]){s->m, s->n, s->k, plan->part_k}, 4 * sizeof(uint32_t));
    add_divisor(l, plan->parts);
    add_divisor(l, down * across);
    add_divisor(l, band_height * across);
    add_divisor(l, band_height);
    add_divisor(l, down - last_band * band_height);
    add_words(l, (uint32_t[]){last_band, tile_count}, 2 * sizeof(uint32_t));
    return tile_count;
}

static millrace_status write_kernel(const call *c, const void *context, text_buffer *ptx)
{
    const hopper_launch *l = context;
    (void)c;
    return hopper_write(&l->form, l->e, ptx);
}

static millrace_status make_kernel(const call *c, const void *context, kernel_key key,
                                   const char *ptx, millrace_kernel *kernel)
{
    enum {
        OUT_POINTER = 2
    };
    const hopper_launch *l = context;
    const hopper_form *form = &l->form;
    millrace_cuda_parameter parameters[COUNT_OF(l->is_pointer)];
    size_t count = l->arg_count + l->word_count;
    for (size_t i = 0, pointer = 0; i < count; i++) {
        parameters[i] = (millrace_cuda_parameter){.is_value = true, .dtype = MILLRACE_U32};
        if (l->is_pointer[i])
            parameters[i] = (millrace_cuda_parameter){
                .access = pointer++ == OUT_POINTER ? 0 : MILLRACE_ACCESS_READ};
    }
    char label[32];
    snprintf(label, sizeof label, "gemm_hopper %s", dtype_name(form->dtype));
    millrace_cuda_desc cuda = {sizeof cuda,
                               ptx,
                               .entry = "product",
                               .parameters = parameters,
                               .parameter_count = count,
                               .block_size = {l->plan->threads},
                               .shared_size = hopper_shared_size(l->plan, form->stages)};
    return millrace_kernel_shared(c->device, key.bytes, key.size,
                                  MILLRACE_DESC(millrace_kernel_desc, .label = label,
                                                .flags = MILLRACE_KERNEL_EVICTABLE, .cuda = &cuda),
                                  kernel);
}

millrace_status hopper_defers(const bound_epilogue *e, bool *defers)
{
    bool can_write;
    TRY(hopper_can_write(&e->e, &can_write));
    /* An array that has only some of the batch's axes has no one distance between its matrices. */
    *defers = !can_write || e->e.outputs[0].dtype != MILLRACE_F32 || e->form.batch_rank != 0;
    return MILLRACE_OK;
}

millrace_status hopper_multiply(const call *c, const product *p, const gemm_plan *plan)
{
    static const kernel_generator generator = {write_kernel, make_kernel};
    formula identity;
    epilogue_start_formula(&identity, "product", MILLRACE_F32);
    uint32_t dtype = p->shape.dtype;
    bool has_epilogue = epilogue_exists(p->epilogue);
    hopper_launch l = {{(uint16_t)dtype, (uint16_t)plan->tile_m, (uint16_t)plan->tile_n,
                        (uint16_t)hopper_stages(plan), p->shape.a.along_k, p->shape.b.along_k,
                        .reads_out = !p->beta.on_host || p->beta.value != 0,
                        .out = {true, (uint16_t)(p->wide_out ? dtype_widened(dtype) : dtype), true,
                                true, matrices_are_aligned(&p->out, 4)}},
                       plan,
                       .e = has_epilogue ? &p->epilogue->e : &identity};
    add_array(&l, p->a.arg, &p->a.at, sizeof(placement));
    add_array(&l, p->b.arg, &p->b.at, sizeof(placement));
    add_array(&l, p->out.arg, &p->out.at, sizeof(placement));
    for (size_t i = 0; has_epilogue && i < p->epilogue->form.input_count; i++)
        add_input(&l, p, &p->epilogue->form.inputs[i]);
    add_array(&l, p->alpha.arg, &p->alpha.push, sizeof(scalar_push));
    add_array(&l, p->beta.arg, &p->beta.push, sizeof(scalar_push));
    uint32_t tiles = add_tiles(&l, &p->shape, plan);
    return generated_launch(
        c, &(generated_kernel){&generator, &l, l.e, &l.form, sizeof l.form},
        (millrace_grid){(uint32_t)smaller(tiles, c->traits->compute_units), 1, 1}, l.args,
        l.arg_count, l.words, l.word_count * sizeof(uint32_t));
}
