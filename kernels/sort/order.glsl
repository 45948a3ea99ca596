// Turns the bits of a key into a word that has the order of an unsigned integer. For floats, -0
// becomes the same as +0, and every NaN becomes the largest. order.h gives the two constants.
layout(constant_id = 3) const uint SIGN = 0;     // the sign bit in a key's top word; 0 if unsigned
layout(constant_id = 4) const uint INFINITY = 0; // the top word of infinity; 0 for integers

// For a key of up to 32 bits.
uint ordered(uint key)
{
    if (INFINITY == 0)
        return key ^ SIGN;
    return (key & ~SIGN) > INFINITY ? ~0u : key > SIGN ? ~key : key | SIGN;
}

// For either word of a key of 64 bits.
uint ordered(uvec2 key, bool is_low)
{
    if (INFINITY == 0)
        return is_low ? key.x : key.y ^ SIGN;
    uint magnitude = key.y & ~SIGN, word = is_low ? key.x : key.y;
    bool is_negative = key.y >= SIGN && (magnitude | key.x) != 0;
    word = is_negative ? ~word : is_low ? word : word | SIGN;
    return (magnitude | min(key.x, 1)) > INFINITY ? ~0u : word;
}
