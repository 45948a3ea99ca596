"""The Array API code that both contestants of the Python rows run. rows.c has the same data."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = Any
DIMENSIONS, CENTRES, KMEANS_STEPS = 32, 16, 10
RATE, VOLATILITY = 0.02, 0.3
# The options repeat after so many, which keeps making them quick.
DISTINCT_OPTIONS = 1 << 12


def fractions(count: int, seed: int) -> NDArray[np.float32]:
    """Returns scattered multiples of 1 / 1024, from 0 up to 1."""
    words = (np.arange(count, dtype=np.uint32) + np.uint32(seed)) * np.uint32(0x9E3779B1)
    words = (words ^ words >> np.uint32(15)) * np.uint32(0x85EBCA6B)
    return (words >> np.uint32(22)).astype(np.float32) / np.float32(1024)


def kmeans(xp: Any, points: Array, centres: Array, labels: Array) -> Array:
    """Lloyd's algorithm. A point's own norm does not change which centre is nearest."""
    for _ in range(KMEANS_STEPS):
        distances = xp.sum(centres * centres, axis=1) - points @ (2 * centres).mT
        nearest = xp.argmin(distances, axis=1)
        members = xp.asarray(nearest[:, None] == labels, dtype=points.dtype)
        centres = (members.mT @ points) / xp.sum(members, axis=0)[:, None]
    return centres


def black_scholes(xp: Any, price: Array, strike: Array, years: Array) -> tuple[Array, Array]:
    """Returns the values of a European call and of the put."""
    spread = VOLATILITY * xp.sqrt(years)
    d1 = (xp.log(price / strike) + (RATE + VOLATILITY**2 / 2) * years) / spread
    discounted = strike * xp.exp(-RATE * years)
    call = price * xp.special.ndtr(d1) - discounted * xp.special.ndtr(d1 - spread)
    return call, call - price + discounted


def prepare(
    xp: Any, device: object, fuse: Callable[[Any], Any], work: str, count: int
) -> Callable[[], Any]:
    """Returns a function that queues one pass and returns its output."""

    def on_device(host: NDArray[Any]) -> Array:
        return xp.asarray(host, device=device)

    if work == "kmeans":
        # Point i lies near the corner i % CENTRES, and the first points are the first centres.
        host = fractions(count * DIMENSIONS, 1).reshape(count, DIMENSIONS)
        host[np.arange(count), np.arange(count) % CENTRES] += 8
        points, labels = on_device(host), on_device(np.arange(CENTRES))
        return lambda: kmeans(xp, points, points[:CENTRES], labels)
    if work == "options":
        inputs = [
            xp.tile(
                on_device(low + width * fractions(DISTINCT_OPTIONS, seed << 16)),
                (count // DISTINCT_OPTIONS,),
            )
            for seed, (low, width) in enumerate([(8, 32), (8, 64), (0.25, 8)])
        ]
        priced = fuse(black_scholes)
        return lambda: priced(xp, *inputs)[1]
    x, y = on_device(fractions(count, 1)), on_device(fractions(count, 1 << 16))
    if work == "item":
        return lambda: float(xp.sum(x))
    return lambda: x + y
