// Splits an angle into quarters of a turn and a remaining angle of at most pi / 4 either way.
//
// For a large x this is Payne and Hanek's reduction: it multiplies the digits of x by only those
// bits of 2 / pi that decide the angle. Selections bring those bits to the start of the table,
// because an index that is not constant would make a driver keep the table in memory.

#if MILLRACE_WIDTH == 64
// x is at least 2^20.
double millrace_reduce_large_(double x, out uint quarters)
{
    // These are the bits of 2 / pi, after 34 zeros.
    uint table[] = {0x00000000u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u,
                    0x4f10e410u, 0x7f9458eau, 0xf7aef158u, 0x6dc91b8eu, 0x909374b8u, 0x01924bbau,
                    0x82746487u, 0x3f877ac7u, 0x2c4a69cfu, 0xba208d7du, 0x4baed121u, 0x3a671c09u,
                    0xad17df90u, 0x4e64758eu, 0x60d4ce7du, 0x272117e2u, 0xef7e4a0eu, 0xc7fe25ffu,
                    0xf7816603u, 0xfbcbc462u, 0xd6829b47u, 0xdb4d9fb3u, 0xc9f2c26du, 0xd3d18fd9u,
                    0xa797fa8bu, 0x5d49eeb1u, 0xfaf97c5eu, 0xcf41ce7du, 0xe294a4bau, 0x9afed7ecu,
                    0x47e35742u, 0x1580cc11u};
    uvec2 digits = unpackDouble2x32(x);
    uint place = (digits.y >> 20) - (MILLRACE_BIAS + 20), shift = place % 32;
    digits.y = digits.y & 0xfffffu | 0x100000u;
    [[unroll]] for (int index = 0; index < 22; index++)
        table[index] = mix(table[index], table[index + 16], (place & 512) != 0);
    [[unroll]] for (int index = 0; index < 14; index++)
        table[index] = mix(table[index], table[index + 8], (place & 256) != 0);
    [[unroll]] for (int index = 0; index < 10; index++)
        table[index] = mix(table[index], table[index + 4], (place & 128) != 0);
    [[unroll]] for (int index = 0; index < 8; index++)
        table[index] = mix(table[index], table[index + 2], (place & 64) != 0);
    [[unroll]] for (int index = 0; index < 7; index++)
        table[index] = mix(table[index], table[index + 1], (place & 32) != 0);

    // This is long multiplication from the lowest word up. Each finished word replaces the table's.
    uvec2 carried = uvec2(0);
    [[unroll]] for (int index = 6; index >= 1; index--) {
        uvec2 high, low;
        umulExtended(uvec2(table[index - 1] << shift | table[index] >> 1 >> (31 - shift)), digits,
                     high, low);
        table[index] = low.x + carried.x;
        uint upper = high.x + uint(table[index] < low.x), partial = upper + low.y;
        carried.x = partial + carried.y;
        carried.y = high.y + uint(partial < upper) + uint(carried.x < partial);
    }
    quarters = (table[1] + 0x20000000u) >> 30;
    table[1] -= quarters << 30;
    uint flip = uint(int(table[1]) >> 31);
    precise double angle = 0;
    [[unroll]] for (int index = 4; index >= 1; index--)
        angle = angle * (1 / 4294967296.0lf) + double(table[index] ^ flip);
    angle *= MILLRACE_HALF_PI / 1073741824.0;
    return flip == 0 ? angle : -angle;
}

// x is finite and at least 0. Pi / 2 is split in four, of which the first three have exact products
// with `steps`.
double millrace_reduce_(double x, out uint quarters)
{
    double steps = floor(x * (1 / MILLRACE_HALF_PI) + 0.5);
    quarters = uint(steps);
    precise double angle = x - steps * 1.5707963267341256lf - steps * 6.077094383272197e-11lf -
                           steps * 6.12323399409214e-17lf - steps * 1.6446256936324258e-26lf;
    if (x > 1048576)
        angle = millrace_reduce_large_(x, quarters);
    return angle;
}
#else
// x is at least 2^7.
float millrace_reduce_large_(float x, out uint quarters)
{
    // These are the bits of 2 / pi, after 18 zeros.
    uint table[] = {0x000028beu, 0x60db9391u, 0x054a7f09u, 0xd5f47d4du,
                    0x377036d8u, 0xa5664f10u, 0xe4107f94u};
    uint bits = floatBitsToUint(x), place = (bits >> 23) - (MILLRACE_BIAS + 7), shift = place % 32;
    [[unroll]] for (int index = 0; index < 5; index++)
        table[index] = mix(table[index], table[index + 2], (place & 64) != 0);
    [[unroll]] for (int index = 0; index < 4; index++)
        table[index] = mix(table[index], table[index + 1], (place & 32) != 0);
    uvec3 window, high, low;
    [[unroll]] for (int index = 0; index < 3; index++)
        window[index] = table[index] << shift | table[index + 1] >> 1 >> (31 - shift);
    umulExtended(window, uvec3(bits & 0x7fffffu | 0x800000u), high, low);
    uint second = low.y + high.z, top = low.x + high.y + uint(second < low.y);
    quarters = (top + 0x20000000u) >> 30;
    top -= quarters << 30;
    uint flip = uint(int(top) >> 31);
    float angle = (float(top ^ flip) + float(second ^ flip) / 4294967296.0) *
                  (MILLRACE_HALF_PI / 1073741824.0);
    return flip == 0 ? angle : -angle;
}

// x is finite and at least 0. Pi / 2 is split in three, of which the first two have exact products
// with `steps`.
float millrace_reduce_(float x, out uint quarters)
{
    float steps = roundEven(x * (1 / MILLRACE_HALF_PI));
    quarters = uint(steps);
    precise float angle =
        x - steps * (51471.0 / 32768.0) - steps * (55970.0 / 2147483648.0) - steps * 6.07710051e-11;
    if (x > 200)
        angle = millrace_reduce_large_(x, quarters);
    return angle;
}
#endif
