/* Continues a prompt with a tiny model, first call by call and then as a graph. Run it from the top
 * of the checkout. */
#include "decoder.h"

#include <stdio.h>
#include <stdlib.h>

#define KERNEL(name)                                                                      \
    {                                                                                     \
        sizeof(millrace_kernel_desc), name, .file = "specs/examples/decode/" name ".comp" \
    }

static const decoder_shape shape = {.width = 128,
                                    .layers = 2,
                                    .heads = 4,
                                    .kv_heads = 2,
                                    .hidden = 352,
                                    .vocabulary = 1000,
                                    .context = 16};
static const uint32_t prompt[] = {1, 450, 7};

static void check(millrace_status status)
{
    if (status != MILLRACE_OK) {
        fprintf(stderr, "%s\n", millrace_last_error());
        exit(1);
    }
}

static void continue_prompt(decoder *model, const char *label)
{
    const uint32_t prompt_length = sizeof prompt / sizeof *prompt;
    check(decoder_restart(model));
    printf("%s:", label);
    for (uint32_t position = 0; position < shape.context; position++) {
        uint32_t next;
        if (position < prompt_length)
            check(decoder_feed(model, prompt[position]));
        check(decoder_step(model, &next));
        if (position + 1 >= prompt_length)
            printf(" %u", next);
    }
    putchar('\n');
}

int main(void)
{
    const decoder_code code = {KERNEL("seed"), KERNEL("embed"), KERNEL("attend")};
    millrace_device device;
    decoder *model;
    check(millrace_device_open(NULL, &device));
    check(decoder_create(device, shape, &code, &model));
    continue_prompt(model, "calls");
    check(decoder_record(model));
    continue_prompt(model, "graph");
    check(decoder_destroy(model));
    check(millrace_device_close(device));
}
