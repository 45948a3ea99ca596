"""The decoder example gives the logits of the same model in NumPy."""

import itertools
import re

import numpy as np
from cli_case import ROOT, CliCase

EXAMPLE = ROOT / "specs/examples/decode"


def seeded(seed, count):
    bits = np.arange(count, dtype=np.uint32) * np.uint32(0x9E3779B1)
    bits = ((bits ^ bits >> 15) + np.uint32(seed * 0x632BE5AB % 2**32)) * np.uint32(0x85EBCA6B)
    bits = (bits ^ bits >> 13) * np.uint32(0xC2B2AE35)
    return ((bits >> 24) - 127.5) / 128


def logits_of(tokens, width, layers, heads, kv_heads, hidden, vocabulary):
    """The logits after each token, computed for the whole text at once, with no cache."""
    seeds, size, count = itertools.count(), width // heads, len(tokens)

    def times(x, rows):
        matrix = seeded(next(seeds), rows * x.shape[1]).reshape(rows, -1)
        return x @ matrix.T / 2 ** int(np.log2(x.shape[1]) / 2)

    def normal(x):
        weight = 1 + seeded(next(seeds), width) / 4
        return x / np.sqrt((x * x).mean(1, keepdims=True) + 1e-5) * weight

    turns = np.exp(1j * np.arange(count)[:, None, None] / 1e4 ** (np.arange(0, size, 2) / size))
    x = seeded(next(seeds), vocabulary * width).reshape(-1, width)[tokens]
    for _ in range(layers):
        qkv = times(normal(x), width + 2 * kv_heads * size).reshape(count, -1, size)
        turned = (qkv.view(complex) * turns).view(float)
        keys = turned[:, heads:-kv_heads].repeat(heads // kv_heads, 1)
        values = qkv[:, -kv_heads:].repeat(heads // kv_heads, 1)
        weights = np.tril(np.exp(np.einsum("thd,phd->htp", turned[:, :heads], keys) / size**0.5))
        attended = np.einsum("htp,phd->thd", weights / weights.sum(2, keepdims=True), values)
        x = x + times(attended.reshape(count, width), width)
        inner = normal(x)
        gate = times(inner, hidden)
        x = x + times(gate / (1 + np.exp(-gate)) * times(inner, hidden), width)
    return times(normal(x), vocabulary)


class Decoder(CliCase):
    def test_calls_and_the_graph_have_numpys_logits_at_every_step(self):
        # Each slice of attend.comp takes several positions, and on a GPU each thread does too.
        context = 36 if self.adapter()["kind"] == "cpu" else 300
        shape = [256, 2, 4, 2, 24, 460]
        # This is the example's own program with that shape, printing each step's logits too.
        source, count = re.subn(
            r"(?<=decoder_shape shape = \{)[^}]*",
            ", ".join(map(str, [*shape, context])),
            (EXAMPLE / "main.c").read_text(),
        )
        self.assertEqual(count, 1)
        source = source.replace('"specs/', f'"{ROOT}/specs/').replace(
            "        if (position + 1 >=",
            """float logits[460];
            check(decoder_read_logits(model, logits));
            for (int i = 0; i < 460; i += 37) fprintf(stderr, "logit %g\\n", logits[i]);
            if (position + 1 >=""",
        )
        program = self.compile(
            self.write("main.c", source), EXAMPLE / "decoder.c", f"-I{EXAMPLE}", "-lmillrace", "-lm"
        )
        result = self.execute(program)
        calls, graph = (line.split()[1:] for line in result.stdout.splitlines())
        self.assertEqual(calls, graph)
        chosen = [int(token) for token in calls]
        wanted = logits_of([1, 450, 7, *chosen[:-1]], *shape)
        got = np.array(re.findall(r"logit (\S+)", result.stderr), float).reshape(2, context, -1)
        # The cache is f16, and the logits are about 1.
        np.testing.assert_allclose(got, [wanted[:, ::37]] * 2, atol=4e-3)
        np.testing.assert_allclose(wanted[range(2, context), chosen], wanted[2:].max(1), atol=8e-3)
