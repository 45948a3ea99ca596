/* Holds a number on its way between text and an element's bytes. Whole numbers keep all 64 bits,
 * which a double cannot. */
#ifndef CLI_NUMBER_H
#define CLI_NUMBER_H

#include <stdbool.h>
#include <stdint.h>

typedef struct number {
    double real;        /* the nearest double */
    double imaginary;   /* of a complex number, whose real part the other members describe */
    uint64_t magnitude; /* exact if `whole`, like `negative` */
    bool negative;
    bool whole;
    bool overflowed; /* its text is finite but past a double's range */
} number;

/* Every whole number up to this is a double. */
#define LARGEST_EXACT_DOUBLE (UINT64_C(1) << 53)

number number_from_double(double real);
number number_from_whole(bool negative, uint64_t magnitude);

/* Reads all of `text`: decimal notation, "nan", "inf" or "infinity". Records no failure. */
bool number_parse(const char *text, number *parsed);

/* Returns start + step * count, exactly if all are whole and the result is. */
number number_advance(number start, number step, uint64_t count);

/* Returns |a - b|, which is 0 only if they are equal. Imaginary parts count. */
double number_distance(number a, number b);
bool number_is_below(number a, number b);

/* A whole number modulo 2^64. */
uint64_t number_bits(number value);

#endif
