"""PNG from its specification, with zlib and NumPy, so that libpng is not its own judge."""

import struct
import zlib

import numpy as np

SIGNATURE = b"\x89PNG\r\n\x1a\n"
CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
# The first row and column of each pass, and its steps.
ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
ADAM7 += [(1, 0, 2, 1)]


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def encode(samples, colour_type, depth=8, interlaced=False, extra=b""):
    rows = b""
    for top, left, down, across in ADAM7 if interlaced else [(0, 0, 1, 1)]:
        for row in samples[top::down, left::across]:
            bits = row.reshape(-1, 1) >> np.arange(depth)[::-1] & 1
            rows += b"\0" + np.packbits(bits).tobytes() if row.size else b""
    height, width = samples.shape[:2]
    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, interlaced)
    body = chunk(b"IHDR", header) + extra + chunk(b"IDAT", zlib.compress(rows))
    return SIGNATURE + body + chunk(b"IEND", b"")


def predict(method, left, above, corner):
    if method == 4:
        return min(left, above, corner, key=lambda each: abs(left + above - corner - each))
    return (0, left, above, (left + above) // 2)[method]


def decode(path):
    """Returns [height, width, channels] of a file with 8 or 16 bits, no palette, not interlaced."""
    file, chunks, at = path.read_bytes(), {}, len(SIGNATURE)
    assert file.startswith(SIGNATURE) and file.endswith(chunk(b"IEND", b""))
    while at < len(file):
        size, kind = struct.unpack_from(">I4s", file, at)
        data = file[at + 8 : at + 8 + size]
        assert file.startswith(chunk(kind, data), at)
        chunks[kind] = chunks.get(kind, b"") + data
        at += size + 12
    width, height, depth, colour_type = struct.unpack_from(">IIBB", chunks[b"IHDR"])
    step = CHANNELS[colour_type] * depth // 8
    rows = [[0] * (step * (width + 1))]
    filtered = np.frombuffer(zlib.decompress(chunks[b"IDAT"]), np.uint8).reshape(height, -1)
    for method, *line in filtered.tolist():
        row, above = [0] * step, rows[-1]
        for i, byte in enumerate(line):
            row.append((byte + predict(method, row[i], above[i + step], above[i])) % 256)
        rows.append(row)
    stored = np.array(rows, np.uint8)[1:, step:].copy()
    return stored.view(f">u{depth // 8}").reshape(height, width, -1)
