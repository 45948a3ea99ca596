/* Runs the functions of the GLSL math library in a user's shader, and judges their results. */
#ifndef TESTS_RUNTIME_SHADER_MATH_RESULTS_H
#define TESTS_RUNTIME_SHADER_MATH_RESULTS_H

#include "tests/support/fixture.h"

typedef long double real;

enum {
    POINT_COUNT = 8192
};

typedef struct math_results {
    bool is_f64;
    real unit;  /* of roundoff */
    real least; /* the smallest normal number */
    /* Each point is four arguments. The first two go through every pair of special values. */
    real (*points)[4];
    real *values; /* each point's values in turn */
} math_results;

/* Runs `statements` for each point. They find its arguments in `point`, and call put()
 * `value_count` times. The test is skipped if the device lacks the type. */
math_results math_run(bool is_f64, const char *statements, size_t value_count);
void math_free(math_results *results);

/* Returns the float or double that is nearest to `value`. */
real math_round(const math_results *results, real value);

/* Returns whether `got` is `exact` rounded, or within `units` of roundoff of `scale` from it. A
 * device may flush subnormal numbers, so errors of that size pass. Signs of zeros are not judged.
 */
bool math_is_near(const math_results *results, real got, real exact, real units, real scale);

#endif
