/* Gives arrays Python's operators. Each runs the operation of its name in the Array API standard.
 */
#include "tools/python/native/native.h"

/* An operator looks its operation up once. */
typedef struct named_operation {
    const char *name;
    PyObject *operation;
} named_operation;

static PyObject *apply(named_operation *o, PyObject *a, PyObject *b, PyObject *out)
{
    if (!o->operation)
        o->operation = PyMapping_GetItemString(package.operations, o->name);
    if (!o->operation)
        return NULL;
    if (is_operand(a) && (!b || is_operand(b)))
        return operation_run(o->operation, (PyObject *[]){a, b}, b ? 2 : 1,
                             (operation_options){.out = out});
    return PyObject_CallMethod(is_array(a) ? a : b, "_combine", "OOOO", o->operation, a, b,
                               out ? out : Py_None);
}

#define UNARY(name)                               \
    static PyObject *do_##name(PyObject *x)       \
    {                                             \
        static named_operation o = {#name, NULL}; \
        return apply(&o, x, NULL, NULL);          \
    }

#define BINARY(name)                                                \
    static named_operation name##_named = {#name, NULL};            \
    static PyObject *do_##name(PyObject *a, PyObject *b)            \
    {                                                               \
        return apply(&name##_named, a, b, NULL);                    \
    }                                                               \
    static PyObject *do_##name##_in_place(PyObject *a, PyObject *b) \
    {                                                               \
        return apply(&name##_named, a, b, a);                       \
    }

/* clang-format off */
UNARY(negative) UNARY(positive) UNARY(abs) UNARY(bitwise_invert)
BINARY(add) BINARY(subtract) BINARY(multiply) BINARY(divide) BINARY(floor_divide)
BINARY(remainder) BINARY(pow) BINARY(bitwise_and) BINARY(bitwise_or) BINARY(bitwise_xor)
BINARY(bitwise_left_shift) BINARY(bitwise_right_shift)

/* In a derived class, CPython also takes this slot for the concatenation of sequences, and would
 * assign a NotImplemented from that to the variable. */
static PyObject *add_in_place(PyObject *a, PyObject *b)
/* clang-format on */
{
    OWNED PyObject *result = do_add_in_place(a, b);
    return result == Py_NotImplemented ? PyNumber_Add(a, b) : Py_XNewRef(result);
}

static PyObject *power(PyObject *a, PyObject *b, PyObject *modulus)
{
    return modulus == Py_None ? do_pow(a, b) : Py_NewRef(Py_NotImplemented);
}

static PyObject *power_in_place(PyObject *a, PyObject *b, PyObject *Py_UNUSED(modulus))
{
    return do_pow_in_place(a, b);
}

static PyObject *compare(PyObject *a, PyObject *b, int comparison)
{
    static named_operation operations[] = {
        [Py_LT] = {"less", NULL},    [Py_LE] = {"less_equal", NULL},
        [Py_EQ] = {"equal", NULL},   [Py_NE] = {"not_equal", NULL},
        [Py_GT] = {"greater", NULL}, [Py_GE] = {"greater_equal", NULL}};
    return apply(&operations[comparison], a, b, NULL);
}

#define BOTH_SLOTS(slot, name)                     \
    {Py_nb_##slot, do_##name},                     \
    {                                              \
        Py_nb_inplace_##slot, do_##name##_in_place \
    }

PyType_Slot *operators_write_slots(PyType_Slot *slots)
{
    const PyType_Slot all[] = {{Py_nb_negative, do_negative},
                               {Py_nb_positive, do_positive},
                               {Py_nb_absolute, do_abs},
                               {Py_nb_invert, do_bitwise_invert},
                               {Py_nb_add, do_add},
                               {Py_nb_inplace_add, add_in_place},
                               {Py_nb_power, power},
                               {Py_nb_inplace_power, power_in_place},
                               {Py_tp_richcompare, compare},
                               BOTH_SLOTS(subtract, subtract),
                               BOTH_SLOTS(multiply, multiply),
                               BOTH_SLOTS(true_divide, divide),
                               BOTH_SLOTS(floor_divide, floor_divide),
                               BOTH_SLOTS(remainder, remainder),
                               BOTH_SLOTS(and, bitwise_and),
                               BOTH_SLOTS(or, bitwise_or),
                               BOTH_SLOTS(xor, bitwise_xor),
                               BOTH_SLOTS(lshift, bitwise_left_shift),
                               BOTH_SLOTS(rshift, bitwise_right_shift)};
    _Static_assert(sizeof all <= MOST_OPERATOR_SLOTS * sizeof *all, "the slots must fit");
    memcpy(slots, all, sizeof all);
    return slots + sizeof all / sizeof *all;
}
