// Sines and cosines.

// Returns sin(`angle` + `quarters` * pi / 2). The angle is at most pi / 4 either way.
MILLRACE_REAL millrace_sine_(MILLRACE_REAL angle, uint quarters)
{
    MILLRACE_REAL odd = 1, even = 1, square = angle * angle;
    [[unroll]] for (int n = MILLRACE_BY_WIDTH(4, 8); n >= 1; n--) {
        odd = 1 - odd * (square * (1 / MILLRACE_REAL(2 * n * (2 * n + 1))));
        even = 1 - even * (square * (1 / MILLRACE_REAL(2 * n * (2 * n - 1))));
    }
    MILLRACE_REAL result = (quarters & 1) == 0 ? angle * odd : even;
    return (quarters & 2) == 0 ? result : -result;
}

#if MILLRACE_WIDTH == 32
// The bits of 2 / pi, starting 32 places before the binary point.
const uint millrace_two_over_pi_[] = {0u,          0xa2f9836eu, 0x4e441529u, 0xfc2757d1u,
                            0xf534ddc0u, 0xdb629599u, 0x3c439041u, 0xfe5163abu};

// Splits a large x into `quarters` of a turn and the remaining angle, which it returns. This is
// Payne and Hanek's reduction: it multiplies the digits of x by only those 96 bits of 2 / pi that
// decide the angle.
float millrace_reduce_large_(float x, out uint quarters)
{
    uint bits = floatBitsToUint(x), place = (bits >> 23) - 120, shift = place % 32;
    uvec3 window, high, low;
    [[unroll]] for (uint i = 0; i < 3; i++)
        window[i] = millrace_two_over_pi_[place / 32 + i] << shift |
                    millrace_two_over_pi_[place / 32 + i + 1] >> 1 >> (31 - shift);
    umulExtended(window, uvec3(bits & 0x7fffffu | 0x800000u), high, low);
    uint second = low.y + high.z, top = low.x + high.y + uint(second < low.y);
    quarters = (top + 0x20000000u) >> 30;
    top -= quarters << 30;
    uint flip = uint(int(top) >> 31);
    float angle =
        (float(top ^ flip) + float(second ^ flip) / 4294967296.0) * (MILLRACE_HALF_PI / 1073741824.0);
    return flip == 0 ? angle : -angle;
}

// Returns sin(x + `shift` * pi / 2), for an x of at least 0.
float millrace_shifted_sine_(float x, uint shift)
{
    if (!millrace_isfinite(x))
        return MILLRACE_NOT_A_NUMBER;
    float steps = roundEven(x * (1 / MILLRACE_HALF_PI));
    uint quarters = uint(steps);
    // Pi / 2 is split in three. For an x of up to 200, the products of `steps` with the first two
    // are exact.
    precise float angle = x - steps * (51471.0 / 32768.0) - steps * (55970.0 / 2147483648.0) -
                          steps * 6.07710051e-11;
    if (x > 200)
        angle = millrace_reduce_large_(x, quarters);
    return millrace_sine_(angle, quarters + shift);
}

float millrace_sin(float x) { return millrace_product_(millrace_shifted_sine_(abs(x), 0u), millrace_copysign(1.0, x)); }
float millrace_cos(float x) { return millrace_shifted_sine_(abs(x), 1u); }
#endif
