/* Lists the self-test's checks, and picks those that the command line names. */
#include "tools/cli/base/names.h"
#include "tools/cli/data/dtype.h"
#include "tools/cli/selftest/trial.h"

#include <string.h>

static void close_device(trial *t)
{
    must(t, millrace_device_close(t->device));
}

static const family closing[] = {{"device/close", .run = close_device}, {0}};

static const family *const tables[] = {order_families,
                                       graph_families,
                                       transfer_families,
                                       elementwise_families,
                                       view_families,
                                       random_families,
                                       reduction_families,
                                       sort_families,
                                       index_families,
                                       fourier_families,
                                       linear_families,
                                       solver_families,
                                       row_families,
                                       timing_families,
                                       closing,
                                       NULL};

/* Adds the family's checks. A list without items only counts them. */
static bool add_family(arena *memory, const family *f, check_list *all)
{
    unsigned dtypes = 0;
    for (const sample *s = f->samples; s && s->what; s++)
        dtypes |= s->dtypes;
    for (millrace_dtype dtype = 0; dtype <= MILLRACE_BOOL32; dtype++) {
        if (!((dtypes ? dtypes : F32) >> dtype & 1))
            continue;
        if (all->items) {
            const char *name =
                dtypes ? arena_format(memory, "%s/%s", f->name, dtype_describe(dtype)->name)
                       : f->name;
            if (!name)
                return false;
            all->items[all->count] = (check){name, f, dtype, dtypes && !f->unit};
        }
        all->count++;
    }
    return true;
}

static bool add_all(arena *memory, check_list *all)
{
    all->count = 0;
    for (const family *const *table = tables; *table; table++)
        for (const family *f = *table; f->name; f++)
            if (!add_family(memory, f, all))
                return false;
    return true;
}

/* Tells whether `given` is the check's name, or the part of it before a slash. */
static bool is_named(const check *c, const char *given)
{
    size_t length = strlen(given);
    return strncmp(c->name, given, length) == 0 && (!c->name[length] || c->name[length] == '/');
}

static bool is_known(arena *memory, const check_list *all, const char *given)
{
    suggestion guess = {.given = given};
    for (size_t i = 0; i < all->count; i++) {
        const char *name = all->items[i].name;
        if (is_named(&all->items[i], given))
            return true;
        if (!strchr(given, '/'))
            name = arena_format(memory, "%.*s", (int)strcspn(name, "/"), name);
        if (!name)
            return false;
        if (i == 0 || !is_named(&all->items[i - 1], name))
            suggestion_offer(&guess, name);
    }
    failure_record(EXIT_BAD_INPUT, NULL, "there is no check \"%s\"", given);
    return suggest(&guess);
}

bool checks_choose(options *given, check_list *chosen)
{
    const option_values *only = &given->given[OPTION_ONLY];
    check_list all = {0};
    add_all(&given->memory, &all);
    all.items = arena_array(&given->memory, all.count, sizeof *all.items);
    if (!all.items || !add_all(&given->memory, &all))
        return false;
    for (size_t i = 0; i < only->count; i++)
        if (!is_known(&given->memory, &all, only->values[i]))
            return false;

    *chosen = (check_list){all.items, 0};
    for (size_t i = 0; i < all.count; i++) {
        bool is_wanted = only->count == 0;
        for (size_t j = 0; j < only->count; j++)
            is_wanted |= is_named(&all.items[i], only->values[j]);
        if (is_wanted)
            chosen->items[chosen->count++] = all.items[i];
    }
    return true;
}
