"""The functions of `linalg` that need QR, eigenvalues or SVD. Each raises an error that says so."""

from typing import Literal, NoReturn

from .._errors import UnsupportedError
from ._common import Array

__all__ = ["eig", "eigh", "eigvals", "eigvalsh", "matrix_rank", "pinv", "qr", "svd", "svdvals"]


class MissingDecompositionError(UnsupportedError, NotImplementedError):
    """A function needs a decomposition that Millrace lacks."""


def lack(name: str, decomposition: str, options: str = "") -> MissingDecompositionError:
    return MissingDecompositionError(
        f"this {name} needs the {decomposition}, which Millrace lacks; compute it on the host "
        f"with numpy.linalg.{name}(x.numpy(){options})"
    )


def eig(x: Array, /) -> NoReturn:
    """Raises MissingDecompositionError, since Millrace has no eigenvalue decomposition."""
    raise lack("eig", "eigenvalue decomposition")


def eigh(x: Array, /) -> NoReturn:
    """Raises MissingDecompositionError, since Millrace has no eigenvalue decomposition."""
    raise lack("eigh", "eigenvalue decomposition")


def eigvals(x: Array, /) -> NoReturn:
    """Raises MissingDecompositionError, since Millrace has no eigenvalue decomposition."""
    raise lack("eigvals", "eigenvalue decomposition")


def eigvalsh(x: Array, /) -> NoReturn:
    """Raises MissingDecompositionError, since Millrace has no eigenvalue decomposition."""
    raise lack("eigvalsh", "eigenvalue decomposition")


def matrix_rank(x: Array, /, *, rtol: float | Array | None = None) -> NoReturn:
    """Raises MissingDecompositionError, since Millrace has no SVD."""
    raise lack("matrix_rank", "SVD")


def pinv(x: Array, /, *, rtol: float | Array | None = None) -> NoReturn:
    """Raises MissingDecompositionError, since Millrace has no SVD."""
    raise lack("pinv", "SVD")


def qr(x: Array, /, *, mode: Literal["reduced", "complete"] = "reduced") -> NoReturn:
    """Raises MissingDecompositionError, since Millrace has no QR decomposition."""
    raise lack("qr", "QR decomposition")


def svd(x: Array, /, *, full_matrices: bool = True) -> NoReturn:
    """Raises MissingDecompositionError, since Millrace has no SVD."""
    raise lack("svd", "SVD")


def svdvals(x: Array, /) -> NoReturn:
    """Raises MissingDecompositionError, since Millrace has no SVD."""
    raise lack("svdvals", "SVD")
