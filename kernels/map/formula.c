/* Compiles a formula: checks its names, has it parsed, checks its numbers, and sums it up. */
#include "kernels/map/parse.h"
#include "runtime/base/table_hash.h"

#include <math.h>
#include <string.h>

enum {
    RECENT_BITS = 7, /* of the hash that picks a formula's place */
    RECENT_KEY_BYTES = 16384
};

/* The keys lie one after the other in a ring, so that a long one needs no room of its own. */
static _Thread_local struct {
    uint64_t end; /* counts the ring's bytes without wrapping around */
    char keys[RECENT_KEY_BYTES];
    struct recent_formula {
        uint64_t key_start;
        uint16_t key_size;
        formula_summary summary;
    } formulas[1 << RECENT_BITS];
} recent;

millrace_status formula_check_list(const char *role, const void *list, size_t count, size_t most)
{
    if (count > most)
        return FAIL_INVALID("there are %zu %ss; the most is %zu", count, role, most);
    if (count > 0 && !list)
        return FAIL_INVALID("`%ss` is NULL, but `%s_count` is %zu", role, role, count);
    return MILLRACE_OK;
}

static millrace_status check_lengths(const char *role, const formula_name *names, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        if (!names[i].name || strlen(names[i].name) > FORMULA_LONGEST_NAME)
            return FAIL_INVALID("%s %u needs a name of at most %d characters", role, i,
                                FORMULA_LONGEST_NAME);
    }
    return MILLRACE_OK;
}

millrace_status formula_check_limits(const formula *f)
{
    if (strlen(f->text) > FORMULA_LONGEST_TEXT)
        return FAIL_AT_COLUMN(FORMULA_LONGEST_TEXT + 1, MILLRACE_ERROR_COMPILE,
                              "it is longer than %d bytes", FORMULA_LONGEST_TEXT);
    TRY(check_lengths("input", f->inputs, f->input_count));
    return check_lengths("output", f->outputs, f->output_count);
}

static millrace_status check_names(const char *role, const formula_name *names, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        const char *name = names[i].name;
        if (!name[0] || strspn(name, DIGITS) > 0 || name[strspn(name, NAME_CHARACTERS)] ||
            strcmp(name, "not") == 0)
            return FAIL_INVALID("an %s is named \"%s\"; a name is letters, digits and `_`, starts "
                                "with no digit, and is not `not`",
                                role, name);
        for (uint32_t earlier = 0; earlier < i; earlier++) {
            if (strcmp(name, names[earlier].name) == 0)
                return FAIL_INVALID("%ss %u and %u are both named `%s`", role, earlier, i, name);
        }
    }
    return MILLRACE_OK;
}

void formula_mark_needed(const compiled_formula *compiled, bool through_reductions, bool *needed)
{
    for (uint32_t i = compiled->value_count; i-- > 0;) {
        const value *v = &compiled->values[i];
        if (!needed[i] || v->source != FROM_OPERATION ||
            (v->operation->kind == REDUCTION && !through_reductions))
            continue;
        for (uint32_t nth = 0; nth < v->operation->arity; nth++)
            needed[v->arguments[nth]] = true;
    }
}

static millrace_status note_reduction(compiled_formula *compiled, value *v)
{
    formula_summary *summary = &compiled->summary;
    if (summary->reduction_count == FORMULA_MOST_REDUCTIONS)
        return FAIL_AT_COLUMN(v->column, MILLRACE_ERROR_COMPILE, "it has more than %d reductions",
                              FORMULA_MOST_REDUCTIONS);
    v->index = summary->reduction_count++;
    compiled->reductions[v->index] = (uint16_t)(v - compiled->values);
    summary->seeks_extreme |= strcmp(v->operation->name, v->operation->combines) == 0;
    return MILLRACE_OK;
}

/* Returns the mask of the inputs that the `needed` values depend on, and marks all between. */
static uint16_t find_inputs(const compiled_formula *compiled, bool through_reductions, bool *needed)
{
    uint16_t inputs = 0;
    formula_mark_needed(compiled, through_reductions, needed);
    for (uint32_t i = 0; i < FORMULA_MOST_INPUTS; i++)
        inputs |= needed[i] << i;
    return inputs;
}

static struct output_summary sum_up_output(const compiled_formula *compiled, uint16_t result)
{
    bool needed[FORMULA_MOST_VALUES] = {false};
    needed[result] = true;
    uint16_t inputs = find_inputs(compiled, false, needed);
    for (uint32_t i = 0; i < compiled->value_count; i++) {
        const value *v = &compiled->values[i];
        needed[i] &= v->source == FROM_OPERATION && v->operation->kind == REDUCTION;
    }
    uint16_t terms = find_inputs(compiled, true, needed);
    return (struct output_summary){inputs, compiled->values[result].is_reduced,
                                   .rereads_terms = terms && !(terms & ~inputs)};
}

static millrace_status sum_up(compiled_formula *compiled)
{
    formula_summary *summary = &compiled->summary;
    bool is_used[FORMULA_MOST_VALUES] = {false};
    for (uint32_t output = 0; output < compiled->f->output_count; output++) {
        is_used[compiled->outputs[output]] = true;
        summary->outputs[output] = sum_up_output(compiled, compiled->outputs[output]);
    }
    formula_mark_needed(compiled, true, is_used);
    for (uint32_t i = 0; i < compiled->value_count; i++) {
        value *v = &compiled->values[i];
        v->is_used = is_used[i];
        if (v->is_used && v->source == FROM_NUMBER)
            summary->number_dtypes[v->index] |= DTYPE_BIT(dtype_widened(v->dtype));
        if (v->is_used && v->source == FROM_OPERATION && v->operation->kind == REDUCTION)
            TRY(note_reduction(compiled, v));
    }
    return MILLRACE_OK;
}

millrace_status formula_compile(const formula *f, compiled_formula *compiled)
{
    TRY(check_names("input", f->inputs, f->input_count));
    TRY(check_names("output", f->outputs, f->output_count));
    compiled->f = f;
    compiled->summary = (formula_summary){0};
    compiled->operation_count = 0;
    compiled->value_count = FORMULA_MOST_INPUTS; /* the indices take the places that are left */
    for (uint32_t i = 0; i < FORMULA_MOST_INPUTS; i++) {
        value *v = &compiled->values[i];
        *v = (value){.source = FROM_INPUT, .index = (uint8_t)i};
        if (i < f->input_count && f->inputs[i].is_number) {
            v->source = FROM_NUMBER;
            v->weakness = WEAK_NUMBER;
        } else if (i < f->input_count) {
            v->dtype = (uint8_t)dtype_of_values(f->inputs[i].dtype);
        }
    }
    TRY(parse_formula(compiled));
    TRY(sum_up(compiled));
    return formula_check_numbers(compiled);
}

static char *write_names(const formula_name *names, uint32_t count, char *end)
{
    *end++ = (char)count;
    for (uint32_t i = 0; i < count; i++) {
        *end++ = (char)(names[i].is_number ? DTYPE_COUNT : names[i].dtype);
        end = stpcpy(end, names[i].name) + 1;
    }
    return end;
}

size_t formula_write_key(const formula *f, char key[FORMULA_LONGEST_KEY])
{
    key[0] = (char)f->flags;
    char *end = write_names(f->inputs, f->input_count, key + 1);
    end = write_names(f->outputs, f->output_count, end);
    return (size_t)(stpcpy(end, f->text) + 1 - key);
}

/* Numbers change from call to call, so a formula that was right may not be with these. */
static bool may_go_negative(const formula *f)
{
    for (uint32_t i = 0; i < f->input_count; i++) {
        if (!isnan(f->inputs[i].value) && (f->inputs[i].value < 0 || strchr(f->text, '-')))
            return true;
    }
    return false;
}

/* This is a function of its own to keep its large frame off the warm path. */
__attribute__((noinline)) static millrace_status compile_for_summary(const formula *f,
                                                                     formula_summary *summary)
{
    compiled_formula compiled;
    TRY(formula_compile(f, &compiled));
    *summary = compiled.summary;
    return MILLRACE_OK;
}

millrace_status formula_summarize(const formula *f, formula_summary *summary)
{
    char key[FORMULA_LONGEST_KEY];
    size_t size = formula_write_key(f, key);
    struct recent_formula *place = &recent.formulas[table_hash(key, size, RECENT_BITS)];
    bool is_known = place->key_size == size && recent.end - place->key_start <= RECENT_KEY_BYTES &&
                    memcmp(recent.keys + place->key_start % RECENT_KEY_BYTES, key, size) == 0;
    if (is_known && !(place->summary.has_unsigned && may_go_negative(f))) {
        *summary = place->summary;
        return MILLRACE_OK;
    }
    TRY(compile_for_summary(f, summary));
    if (is_known)
        return MILLRACE_OK;
    if (recent.end % RECENT_KEY_BYTES + size > RECENT_KEY_BYTES)
        recent.end = round_up(recent.end, RECENT_KEY_BYTES);
    *place = (struct recent_formula){recent.end, (uint16_t)size, *summary};
    memcpy(recent.keys + recent.end % RECENT_KEY_BYTES, key, size);
    recent.end += size;
    return MILLRACE_OK;
}
