"""The Python Array API standard on Millrace's devices, used as `import millrace.array_api as xp`.

specs/reference/python.md is the guide.
"""

# ruff: noqa: F403
from .._exchange import from_dlpack as from_dlpack
from . import _hints
from . import fft as fft
from . import linalg as linalg
from . import special as special
from ._common import Array as Array
from ._creation import *
from ._data_types import *
from ._elementwise import *
from ._extras import *
from ._indexing import *
from ._inspection import *
from ._manipulation import *
from ._products import *
from ._running import *
from ._searching import *
from ._sets import *
from ._sorting import *
from ._statistics import *

__array_api_version__ = "2025.12"
_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", __array_api_version__)

# Set in this way, it does not make a type checker accept every name.
for _namespace in globals(), vars(fft), vars(linalg):
    _namespace["__getattr__"] = _hints.explain_missing(_namespace["__name__"])
