"""The example's decoder in PyTorch, with the same weights. It answers the requests of rows.c."""

import importlib
import time
from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple

# PyTorch is optional, so its types are not known where this file is checked.
Tensor = Any
torch: Any = importlib.import_module("torch")
F = torch.nn.functional
EPSILON = 1e-5


class Shape(NamedTuple):
    width: int
    layers: int
    heads: int
    kv_heads: int
    hidden: int
    vocabulary: int
    context: int


class Layer(NamedTuple):
    attention_norm: Tensor
    qkv: Tensor
    out: Tensor
    network_norm: Tensor
    gate_up: Tensor
    down: Tensor
    cache: Tensor  # the keys' heads and then the values': [1, 2 * kv_heads, context, head size]


def signed(word: int) -> int:
    return (word + 2**31) % 2**32 - 2**31


def seeded(seed: int, size: int, centre: float, spread: float) -> Tensor:
    """The numbers of seed.comp. The masks make the shifts those of unsigned words."""
    bits = torch.arange(size, dtype=torch.int32, device="cuda").mul_(signed(0x9E3779B1))
    bits ^= (bits >> 15) & 0x1FFFF
    bits.add_(signed(seed * 0x632BE5AB)).mul_(signed(0x85EBCA6B))
    bits ^= (bits >> 13) & 0x7FFFF
    top = (bits.mul_(signed(0xC2B2AE35)) >> 24) & 0xFF
    return top.half().sub_(127.5).mul_(spread / 128).add_(centre)


def run_layer(
    x: Tensor, layer: Layer, position: Tensor, cos: Tensor, sin: Tensor, mask: Tensor
) -> Tensor:
    """Adds the layer's attention and feed-forward network to x, in place."""
    width, kv_heads, head_size = x.shape[1], layer.cache.shape[1] // 2, layer.cache.shape[3]
    heads = width // head_size
    qkv = F.linear(F.rms_norm(x, (width,), layer.attention_norm, EPSILON), layer.qkv)
    # The values' heads turn by 0, so one rotation and one copy serve all three.
    pairs = qkv.view(-1, head_size // 2, 2)
    turned = torch.addcmul(pairs * cos, pairs.flip(-1), sin).view(1, -1, 1, head_size)
    layer.cache.index_copy_(2, position, turned[:, heads:])
    # The heads that share keys stand as several queries, so the cache is not repeated for them.
    queries = turned[:, :heads].view(1, kv_heads, -1, head_size)
    attended = F.scaled_dot_product_attention(queries, *layer.cache.chunk(2, 1), attn_mask=mask)
    x.addmm_(attended.reshape(1, width), layer.out.t())
    normal = F.rms_norm(x, (width,), layer.network_norm, EPSILON)
    gate, up = F.linear(normal, layer.gate_up).chunk(2, 1)
    return x.addmm_(F.silu(gate) * up, layer.down.t())


class Decoder:
    def __init__(self, mode: str, shape: Shape) -> None:
        self.shape = shape
        self.seeds = count()
        self.make_weights()
        self.make_tables()
        self.token = torch.zeros(1, dtype=torch.int64, device="cuda")
        self.position = torch.zeros_like(self.token)
        self.run_layer: Callable[..., Tensor] = run_layer
        if mode == "compiled":
            # One layer is compiled, and serves them all.
            self.run_layer = torch.compile(run_layer, fullgraph=True, dynamic=False)
        self.graph = None if mode == "calls" else self.record()

    def norm(self) -> Tensor:
        return seeded(next(self.seeds), self.shape.width, 1, 0.25)

    def matrix(self, rows: int, columns: int) -> Tensor:
        spread = 0.5 ** ((columns.bit_length() - 1) // 2)
        return seeded(next(self.seeds), rows * columns, 0, spread).view(rows, columns)

    def make_weights(self) -> None:
        width, layers, heads, kv_heads, hidden, vocabulary, context = self.shape
        head_size = width // heads
        self.embeddings = seeded(next(self.seeds), vocabulary * width, 0, 1).view(-1, width)
        self.layers = [
            Layer(
                self.norm(),
                self.matrix(width + 2 * kv_heads * head_size, width),
                self.matrix(width, width),
                self.norm(),
                torch.cat([self.matrix(hidden, width), self.matrix(hidden, width)]),
                self.matrix(width, hidden),
                self.embeddings.new_zeros(1, 2 * kv_heads, context, head_size),
            )
            for _ in range(layers)
        ]
        self.final_norm, self.classifier = self.norm(), self.matrix(vocabulary, width)

    def make_tables(self) -> None:
        """For each position: the factors that rotate each head, and the mask of its past."""
        width, _, heads, kv_heads, _, _, context = self.shape
        pairs = width // heads // 2
        positions = torch.arange(context, device="cuda")
        rates = 10000 ** (-torch.arange(pairs, dtype=torch.float64, device="cuda") / pairs)
        turns = torch.arange(heads + 2 * kv_heads, device="cuda") < heads + kv_heads
        angles = positions[:, None, None] * turns[:, None] * rates
        cos, sin = angles.cos(), angles.sin()
        tables = [torch.stack([cos, cos], -1), torch.stack([-sin, sin], -1)]
        self.rotations = torch.stack(tables, 1).half()
        self.masks = torch.where(positions <= positions[:, None], 0.0, -torch.inf).half()

    def queue_step(self) -> None:
        x = self.embeddings.index_select(0, self.token)
        cos, sin = self.rotations.index_select(0, self.position)[0]
        mask = self.masks.index_select(0, self.position).view(1, 1, 1, -1)
        for layer in self.layers:
            x = self.run_layer(x, layer, self.position, cos, sin, mask)
        normal = F.rms_norm(x, (self.shape.width,), self.final_norm, EPSILON)
        self.logits = F.linear(normal, self.classifier)
        torch.argmax(self.logits, 1, out=self.token)
        self.position += 1

    def record(self) -> Any:
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            self.queue_step()
        torch.cuda.current_stream().wait_stream(side)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            self.queue_step()
        return graph

    def step(self) -> int:
        if self.graph:
            self.graph.replay()
        else:
            self.queue_step()
        return int(self.token.item())

    def prompt(self, tokens: list[int]) -> int:
        self.position.zero_()
        for token in tokens:
            self.token.fill_(token)
            chosen = self.step()
        return chosen

    def run(self, steps: int) -> float:
        """Returns the microseconds."""
        start = time.perf_counter()
        for _ in range(steps):
            self.step()
        return (time.perf_counter() - start) * 1e6


decoders: list[Decoder] = []  # the open one


def answer(request: str, *words: str) -> float:
    with torch.no_grad():
        if request == "prompt":
            return decoders[0].prompt([int(word) for word in words])
        if request == "logit":
            return float(decoders[0].logits[0, int(words[0])])
        if request == "run":
            return decoders[0].run(int(words[0]))
        decoders.clear()
        torch.cuda.empty_cache()
        # The other rows want sums in f32. A user who decodes leaves this at its default.
        torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = request == "open"
        if request == "open":
            decoders.append(Decoder(words[0], Shape(*map(int, words[1:]))))
        return 0
