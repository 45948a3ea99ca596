/* Parses and compares numbers. A whole number is kept as a sign and a magnitude, which covers both
 * i64 and u64. */
#include "tools/cli/data/number.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

number number_from_double(double real)
{
    number value = {.real = real, .negative = real < 0};
    value.whole = fabs(real) < 0x1p64 && real == trunc(real);
    value.magnitude = value.whole ? (uint64_t)fabs(real) : 0;
    return value;
}

number number_from_whole(bool negative, uint64_t magnitude)
{
    negative = negative && magnitude;
    double real = negative ? -(double)magnitude : (double)magnitude;
    return (number){.real = real, .magnitude = magnitude, .negative = negative, .whole = true};
}

/* Tells whether the digits up to `end`, of which `whole_digits` stand before the decimal point once
 * the exponent is applied, make a whole number of 64 bits. */
static bool find_magnitude(const char *at, const char *end, long whole_digits, uint64_t *magnitude)
{
    *magnitude = 0;
    for (; at < end || (whole_digits > 0 && *magnitude); at += at < end) {
        if (at < end && *at == '.')
            continue;
        unsigned digit = at < end ? (unsigned)(*at - '0') : 0;
        if (whole_digits-- <= 0) {
            if (digit)
                return false;
        } else if (__builtin_mul_overflow(*magnitude, 10, magnitude) ||
                   __builtin_add_overflow(*magnitude, digit, magnitude)) {
            return false;
        }
    }
    return true;
}

bool number_parse(const char *text, number *parsed)
{
    const char *start = text + (*text == '-' || *text == '+');
    if (strcasecmp(start, "nan") == 0 || strcasecmp(start, "inf") == 0 ||
        strcasecmp(start, "infinity") == 0) {
        *parsed = number_from_double(strtod(text, NULL));
        return true;
    }
    if (start[strspn(start, DIGITS ".eE+-")] || (!isdigit((unsigned char)*start) && *start != '.'))
        return false;
    char *end;
    double real = strtod(text, &end);
    if (*end)
        return false;

    const char *digits_end = start + strspn(start, DIGITS ".");
    double exponent = *digits_end ? strtod(digits_end + 1, NULL) : 0;
    long whole_digits = (long)strspn(start, DIGITS) + (long)fmax(-1e9, fmin(exponent, 1e9));
    *parsed = (number){.real = real, .negative = real < 0, .overflowed = isinf(real)};
    parsed->whole = find_magnitude(start, digits_end, whole_digits, &parsed->magnitude);
    return true;
}

static bool add_whole(number a, number b, number *sum)
{
    uint64_t magnitude;
    if (a.negative != b.negative)
        *sum = a.magnitude >= b.magnitude
                   ? number_from_whole(a.negative, a.magnitude - b.magnitude)
                   : number_from_whole(b.negative, b.magnitude - a.magnitude);
    else if (__builtin_add_overflow(a.magnitude, b.magnitude, &magnitude))
        return false;
    else
        *sum = number_from_whole(a.negative, magnitude);
    return true;
}

number number_advance(number start, number step, uint64_t count)
{
    if (count == 0)
        return start;
    number result;
    uint64_t stride;
    if (start.whole && step.whole && !__builtin_mul_overflow(step.magnitude, count, &stride) &&
        add_whole(start, number_from_whole(step.negative, stride), &result))
        return result;
    double real = start.real + step.real * (double)count;
    return (number){.real = real, .negative = real < 0, .overflowed = isinf(real)};
}

double number_distance(number a, number b)
{
    number difference;
    if (a.imaginary != b.imaginary)
        return hypot(a.real - b.real, a.imaginary - b.imaginary);
    if (a.whole && b.whole &&
        add_whole(a, number_from_whole(!b.negative, b.magnitude), &difference))
        return (double)difference.magnitude;
    return a.real == b.real ? 0 : fabs(a.real - b.real);
}

bool number_is_below(number a, number b)
{
    if (!a.whole || !b.whole || a.negative != b.negative)
        return a.real < b.real;
    return a.negative ? a.magnitude > b.magnitude : a.magnitude < b.magnitude;
}

uint64_t number_bits(number value)
{
    return value.negative ? 0 - value.magnitude : value.magnitude;
}
