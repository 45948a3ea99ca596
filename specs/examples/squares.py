"""Squares four numbers on the GPU, and adds them up there."""

import millrace.array_api as xp

x = xp.asarray([1, 2, 3, 4], dtype=xp.float32)
squares = x * x
print(squares, xp.sum(squares))
