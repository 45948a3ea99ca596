"""Tells a program that was written for NumPy what to use in place of a name that is not here."""

from collections.abc import Callable
from typing import NoReturn

import numpy as np

# The names of NumPy's, in any of its namespaces, for each replacement.
REPLACED = {
    "xp.asarray": "array asanyarray ascontiguousarray",
    "xp.concat or xp.stack": "append column_stack concatenate hstack vstack",
    "xp.permute_dims or xp.moveaxis": "swapaxes transpose",
    "xp.reshape": "atleast_1d atleast_2d ravel",
    "xp.matmul, xp.vecdot or xp.tensordot": "dot einsum inner vdot",
    "xp.linalg.{}": "cross diagonal outer trace",
    "xp.linalg.vector_norm or matrix_norm": "norm",
    "xp.fft.fftn or its like, with axes=(-2, -1)": "fft2 ifft2 irfft2 rfft2",
    "xp.cumulative_sum or cumulative_prod": "cumprod cumsum",
    "xp.unique_values, unique_counts, unique_inverse or unique_all": "unique",
    "xp.asin, xp.atan2 or their like": "arccos arccosh arcsin arcsinh arctan arctan2 arctanh",
    "xp.bitwise_{}": "invert left_shift right_shift",
    "xp.special.{}": "cbrt exp2 sinc",
    "xp.abs": "absolute fabs",
    "xp.eye": "identity",
    "xp.pow": "power",
    "xp.remainder": "mod",
    "xp.asarray(millrace.random_normal(...)) or random_uniform": "random",
}


def explain_missing(module: str) -> Callable[[str], NoReturn]:
    """Returns the __getattr__ of a namespace."""

    def refuse(name: str) -> NoReturn:
        message = f"module {module!r} has no attribute {name!r}"
        for replacement, names in REPLACED.items():
            if name in names.split():
                raise AttributeError(f"{message}; use {replacement.format(name)}")
        if callable(vars(np).get(name)):
            message += "; NumPy's runs on the host, and x.numpy() copies an array there"
        raise AttributeError(message)

    return refuse
