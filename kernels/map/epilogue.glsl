// Applies a product's epilogue in a built-in kernel. Without an epilogue, the functions here return
// the product as it is. With one, epilogue_kernel.c defines the counts before the kernel's text, and
// the functions that are only declared here after it.
//
// A kernel that takes an epilogue:
// - has the comment "takes: epilogue" for tools/embed, and includes this file after numbers.glsl;
// - ends its push block with EPILOGUE_PUSH_MEMBERS, and numbers its bindings from 0 with no gaps;
// - defines the output's size as EPILOGUE_ROWS and EPILOGUE_COLUMNS, and its elements from row to
//   row and from matrix to matrix as EPILOGUE_LEADING and EPILOGUE_STRIDE;
// - has no global of the same name as one in dtypes.glsl or the files of operators;
// - applies it only to elements that exist, and in the thread that then stores them, because an
//   input may be the output itself.
#if defined(EPILOGUE_VALUE_COUNT)
#define HAS_EPILOGUE 1
#else
#define HAS_EPILOGUE 0
#define EPILOGUE_VALUE_COUNT 1
#define EPILOGUE_WORD_COUNT 0
#endif

#if EPILOGUE_WORD_COUNT > 0
#define EPILOGUE_PUSH_MEMBERS uint epilogue_words[EPILOGUE_WORD_COUNT];
#else
#define EPILOGUE_PUSH_MEMBERS
#endif

// All that the expression may name, for one element or for four of a row. Value 0 is the product,
// and value 1 is the gate if there is one. The kernel sets those.
struct epilogue_values {
    NUMBER of[EPILOGUE_VALUE_COUNT];
};

struct epilogue_values4 {
    NUMBER4 of[EPILOGUE_VALUE_COUNT];
};

// Reading the inputs is a step of its own, so that a kernel can start those loads early.
epilogue_values epilogue_read(uint matrix, uint row, uint column);
epilogue_values4 epilogue_read4(uint matrix, uint row, uint column);
NUMBER epilogue_compute(epilogue_values values);

#if HAS_EPILOGUE
// The generated readers use these. `convert` is `decode` for STORED elements, and otherwise `keep`.
#define keep(number) number
#define keep4(numbers) numbers
#define EPILOGUE_INPUT(index, name, type, type4) \
    VIEW(index, readonly, type, name);           \
    VIEW(index, readonly, type4, name##4)
#define EPILOGUE_ONE(name, at, convert) convert(name[at])
#define EPILOGUE_VEC4(name, at, convert) convert##4(name##4[at / 4])
#define EPILOGUE_FOUR(name, at, convert) \
    convert(name[at]), convert(name[at + 1]), convert(name[at + 2]), convert(name[at + 3])
#else
epilogue_values epilogue_read(uint matrix, uint row, uint column)
{
    return epilogue_values(NUMBER[](NUMBER(0)));
}

epilogue_values4 epilogue_read4(uint matrix, uint row, uint column)
{
    return epilogue_values4(NUMBER4[](NUMBER4(0)));
}

NUMBER epilogue_compute(epilogue_values values)
{
    return values.of[0];
}
#endif

// Returns what to store for one element of the output. `product` includes alpha and beta.
NUMBER epilogue1(NUMBER product, uint matrix, uint row, uint column)
{
    epilogue_values values = epilogue_read(matrix, row, column);
    values.of[0] = product;
    return epilogue_compute(values);
}

// The same for four elements of a row, which all exist. `column` is a multiple of 4.
NUMBER4 epilogue4(NUMBER4 products, uint matrix, uint row, uint column)
{
    epilogue_values4 four = epilogue_read4(matrix, row, column);
    four.of[0] = products;
    [[unroll]] for (int component = 0; component < 4; component++) {
        epilogue_values values;
        [[unroll]] for (int i = 0; i < EPILOGUE_VALUE_COUNT; i++)
            values.of[i] = four.of[i][component];
        products[component] = epilogue_compute(values);
    }
    return products;
}
