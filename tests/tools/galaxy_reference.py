"""The window example's galaxy in NumPy: its simulation in doubles, and the picture of it."""

import numpy as np

CLUSTER, LIFE, TURN = 16, 360, 2400
SPEED, CORE = 0.0022, 0.1


def uniform(key, draw):
    bits = (key * 16 + draw).astype(np.uint32) * np.uint32(0x9E3779B1)
    bits = (bits ^ bits >> 15) * np.uint32(0x85EBCA6B)
    bits = (bits ^ bits >> 13) * np.uint32(0xC2B2AE35)
    return (bits >> 8) / 2**24


def scatter(key, draw):
    return uniform(key, draw) - uniform(key, draw + 1)


def newborn(star, step):
    """Returns the places and the velocities of stars that are born at this step."""
    cluster = star // CLUSTER
    radius = 0.02 + uniform(cluster, 1) ** 1.6
    arm = np.pi * cluster + 2 * np.pi * step / TURN - 4.2 * np.log(radius + 0.12)
    astray = scatter(cluster, 2)
    around = np.exp(1j * (arm + 2.6 * astray * abs(astray)))
    offset = np.stack([scatter(star, draw) for draw in (4, 6, 8)])
    spread = 0.004 + 0.11 * uniform(star, 10) ** 2
    place = offset * spread
    place[:2] += radius * np.stack([around.real, around.imag])
    x, y, z = place
    return place, np.stack([-y, x, 0 * z]) * SPEED / np.sqrt(x * x + y * y + z * z + CORE**2)


def simulate(count, frames):
    """Returns each star's place, and the part of its life that has passed."""
    star = np.arange(count)
    head_start = (uniform(star // CLUSTER, 0) * 2**24).astype(int) % LIFE
    place, velocity = newborn(star, 0)
    for step in range(1, frames):
        velocity -= SPEED**2 * place / ((place * place).sum(0) + CORE**2)
        place += velocity
        reborn = star[(head_start + step) % LIFE == 0]
        place[:, reborn], velocity[:, reborn] = newborn(reborn, step)
    return place, (head_start + frames - 1) % LIFE / LIFE


def sprites(count, frames):
    """Returns each star's centre as a complex number, its radius and its colour."""
    (x, y, z), age = simulate(count, frames)
    centre = 1.5 * (x + 1j * (0.55 * y + 0.835 * z)) * (0.96 - 0.28j)
    young, old, core = np.array([[0.25, 0.45, 1], [0.8, 0.4, 0.65], [1, 0.62, 0.3]])[..., None]
    colour = young + (old - young) * age**2
    colour += (core - colour) * np.exp(-9 * (x * x + y * y + z * z))
    star = np.arange(count)
    is_gas = star % CLUSTER == 0
    rank = uniform(star, 11) ** 12
    radius = np.where(is_gas, 0.14, 0.006 + 0.005 * rank)
    light = np.where(is_gas, 0.028, 0.12 + 0.9 * rank)
    return centre, radius, (colour * light * np.minimum(1, 12 * age) * (1 - age**2)).T


def picture(count, frames, width, height):
    """Returns [height, width, 3] levels from 0 to 255, after that many frames."""
    centre, radius, colour = sprites(count, frames)
    scale = min(width / 1.6, height) / 2
    centre, radius = centre * scale + complex(width - 1, height - 1) / 2, radius * scale
    levels = np.zeros((height, width, 3))
    reaches = np.ceil(radius).astype(int)
    for reach in np.unique(reaches):
        at, size, tint = (each[reaches == reach] for each in (centre, radius, colour))
        for down in range(-reach, reach + 1):
            pixel = np.round(at)[:, None] + np.arange(-reach, reach + 1) + 1j * down
            falloff = 1 - (abs(pixel - at[:, None]) / size[:, None]) ** 2
            row, column = pixel.imag.astype(int), pixel.real.astype(int)
            lit = (falloff > 0) & (row >= 0) & (row < height) & (column >= 0) & (column < width)
            # The target has 8 bits, so each star's light is rounded as it is added.
            light = np.rint(255 * np.minimum(1, falloff[lit, None] ** 2 * tint[lit.nonzero()[0]]))
            np.add.at(levels, (row[lit], column[lit]), light)
    return np.minimum(levels, 255)


def mismatch(seen, wanted):
    """Says how two pictures differ, or returns None if rounding explains it."""
    # A GPU that rounds each blend differently moves the many faint pixels by 4% in all.
    errors = abs(seen - wanted)
    if errors.max() <= 12 and errors.sum() <= 0.06 * wanted.sum():
        return None
    return f"levels are off by up to {errors.max():g}, and by {errors.sum():g} of {wanted.sum():g}"


def read_ppm(path):
    _, size, _, pixels = path.read_bytes().split(b"\n", 3)
    width, height = map(int, size.split())
    return np.frombuffer(pixels, np.uint8).reshape(height, width, 3)
