"""Op steps give what NumPy gives, and are refused before anything runs. A run costs a device, so
each has many ops."""

import json
import re

import numpy as np
from cli_case import ROOT, CliCase
from jsonschema import Draft7Validator

SCHEMA = json.loads((ROOT / "specs" / "batch.schema.json").read_text())
VALIDATOR = Draft7Validator(SCHEMA)
RANDOM = np.random.default_rng(5)
V, W, M, N, STACK = (
    RANDOM.uniform(-1, 1, shape).astype(np.float32) for shape in (7, 7, (5, 7), (7, 3), (2, 3, 7))
)
INPUTS = {"v": V, "w": W, "m": M, "n": N, "stack": STACK, "s": np.float32([9, -2.5])}
INPUTS |= {"ranks": np.arange(7, dtype=np.int32)}
BUFFERS = {name: {"dtype": each.dtype.name, "data": each.tolist()} for name, each in INPUTS.items()}
SECOND = {"buffer": "s", "offset": 1}


def op(name, **keys):
    return {"op": name, "out": "out"} | keys


def batch(*steps, **buffers):
    return {"buffers": BUFFERS | buffers, "steps": list(steps)}


class Results(CliCase):
    def assert_results(self, cases, **buffers):
        """Each case is a step and its result, which goes to a new buffer unless it names one."""
        steps = []
        for number, (step, _) in enumerate(cases):
            out = f"out{number}" if step["out"] == "out" else step["out"]
            steps += [step | {"out": out}, {"print": out}]
        VALIDATOR.validate(batch(*steps, **buffers))
        prints = json.loads(self.run_batch(batch(*steps, **buffers), "--json").stdout)["prints"]
        for (step, wanted), got in zip(cases, prints, strict=True):
            with self.subTest(step=step):
                self.assertEqual(got["shape"], list(wanted.shape))
                self.assertEqual(got["dtype"], f"{wanted.dtype.kind}{8 * wanted.itemsize}")
                values = np.array(got["data"], wanted.dtype).reshape(wanted.shape)
                np.testing.assert_allclose(values, wanted, rtol=1e-5, atol=1e-5)

    def test_elementwise_ops_take_scalars_views_and_broadcasts(self):
        tail = {"buffer": "m", "offset": 29, "shape": [2, 3]}
        cases = [
            (op("axpy", alpha=2, x="v", y="w"), 2 * V + W),
            (op("axpy", alpha=SECOND | {"factor": -2}, x="v", y="w"), 5 * V + W),
            (op("scale", alpha=SECOND, x=tail), -2.5 * M.ravel()[29:].reshape(2, 3)),
            (op("scale", alpha="3", x="ranks"), 3 * INPUTS["ranks"]),
            (op("cast", x="ranks", dtype="f32"), np.arange(7, dtype=np.float32)),
            (op("map", expr="a * x + y", inputs={"x": "v", "y": "m", "a": 2}), 2 * V + M),
            (op("map", expr="x", inputs={"x": "v"}, out="wide"), np.tile(V, (2, 1))),
            (op("map", expr="x * x", inputs={"x": "w"}, out="w"), W * W),
            (op("scale", x="empty"), np.float32([])),
        ]
        self.assert_results(cases, wide={"shape": [2, 7]}, empty={"shape": 0})

    def test_ops_along_an_axis_shape_their_outputs_as_numpy_does(self):
        centred = M - M.mean(1, keepdims=True)
        cases = [
            (op("sum", x="m"), M.sum()),
            (op("sum", x="stack", axis=-2), STACK.sum(1)),
            (op("sum", x="v", out="one"), V.sum(keepdims=True)),
            (op("min", x="m", axis=0), M.min(0)),
            (op("max", x="m"), M.max()),
            (op("argmin", x="m"), np.uint32(M.argmin())),
            (op("argmax", x="m", axis=1, dtype="i32"), np.int32(M.argmax(1))),
            (op("norm", x="v"), np.linalg.norm(V)),
            (op("dot", x="v", y="w"), V @ W),
            (op("scan", x="m"), M.cumsum()),
            (op("scan", x="m", axis=0, exclusive=True), M.cumsum(0) - M),
            (op("sort", x="v", descending=True), np.sort(V)[::-1]),
            (op("sort", x="v", values="ranks", out_values="order"), np.sort(V)),
            (op("scale", x="order"), np.int32(V.argsort())),
            (
                op("histogram", x="m", bins=4, low=-1, high=0.5),
                np.uint32(np.histogram(M, 4, (-1, 0.5))[0]),
            ),
            (op("softmax", x="m"), np.exp(M) / np.exp(M).sum(1, keepdims=True)),
            (
                op("layer_norm", x="m", weight="v", bias="w"),
                centred / np.sqrt(M.var(1, keepdims=True) + 1e-5) * V + W,
            ),
            (op("rms_norm", x="m", epsilon=0.5), M / np.sqrt((M * M).mean(1, keepdims=True) + 0.5)),
            (
                op("rms_norm", x="s", epsilon=0, dtype="f16"),
                np.float16([9, -2.5] / np.sqrt(43.625)),
            ),
        ]
        self.assert_results(cases, one={"shape": 1})

    def test_matrix_ops_take_transposes_batches_and_factors(self):
        dense = np.where(M > 0, M, np.float32(0))
        sparse = {
            "row_starts": {"dtype": "u32", "data": [0, *(M > 0).sum(1).cumsum().tolist()]},
            "columns": {"dtype": "u32", "data": dense.nonzero()[1].tolist()},
            "values": {"data": M[M > 0].tolist()},
        }
        first_five = {"buffer": "v", "count": 5}
        fused = {"rms_norm": True, "norm_weight": "v", "norm_epsilon": 2, "gate": "dense"}
        fused |= {"epilogue": "product * gate + k * b", "inputs": {"k": 3, "b": first_five}}
        normal = V * V / np.sqrt(np.mean(V * V) + np.float32(2))
        halves = {"dtype": "f16", "data": np.float16(M).tolist()}
        cases = [
            (op("transpose", x="stack"), STACK.swapaxes(1, 2)),
            (op("gemv", a="m", x="v", alpha=SECOND), -2.5 * M @ V),
            (op("gemv", a="m", x=first_five, transpose_a=True, beta=2, out="w"), V[:5] @ M + 2 * W),
            (op("gemv", a="halves", x="v"), np.float16(M) @ V),
            (op("gemv", a="m", x="v", **fused), (M @ normal) * (dense @ normal) + 3 * V[:5]),
            (op("gemm", a="m", b="n"), M @ N),
            (op("gemm", a="n", b="m", transpose_a=True, transpose_b=True), N.T @ M.T),
            (op("gemm", a="stack", b="n", alpha=2), 2 * STACK @ N),
            (op("gemm", a="m", b="stack", transpose_b=True), M @ STACK.swapaxes(1, 2)),
            (op("gemm", a="halves", b="n", tf32=True), np.float16(M) @ N),
            (op("gemm", a="m", b="n", epilogue="product - k", inputs={"k": 3}), M @ N - 3),
            (op("spmv", x="v", **{name: name for name in sparse}), dense @ V),
        ]
        self.assert_results(cases, **sparse, dense={"data": dense.tolist()}, halves=halves)

    def test_random_ops_follow_their_distributions_seeds_and_counters(self):
        steps = [
            op("random_uniform", shape=4000, seed=1, low=2, high=4, out="a"),
            op("random_uniform", shape=10, seed=1, counter=8, low=2, high=4, out="b"),
            op("random_uniform", shape=10, seed=2, low=2, high=4, out="c"),
            op("random_normal", shape=4000, mean=5, deviation=3, out="d"),
        ]
        a, b, c, d = self.printed(batch(*steps, *({"print": name} for name in "abcd")))
        self.assertEqual(b, a[8:18])
        self.assertNotEqual(c, a[:10])
        np.testing.assert_allclose([min(a), np.mean(a), max(a)], [2, 3, 4], atol=0.05)
        np.testing.assert_allclose([np.mean(d), np.std(d)], [5, 3], atol=0.25)

    def test_ops_replay_in_a_graph_and_follow_swaps(self):
        body = [
            op("map", expr="0.99 * v + w", inputs={"v": "v", "w": "w"}, out="next"),
            op("sum", x="next", out="total"),
            {"op": "axpy", "alpha": {"buffer": "total", "factor": -0.001}, "x": "u", "y": "w"},
        ]
        loop = {"repeat": 101, "swap": [["v", "next"]], "steps": body}
        v, w = np.float64(V), np.float64(W)
        for _ in range(101):
            v, w = 0.99 * v + w, w - 0.001 * (0.99 * v + w).sum()
        steps = batch(loop, {"print": "v"}, u={"shape": 7, "fill": 1})
        report = json.loads(self.run_batch(steps, "--json").stdout)
        self.assertGreater(report["replays"], 0)
        np.testing.assert_allclose(report["prints"][0]["data"], v, atol=1e-3 * abs(v).max())


class Refusals(CliCase):
    def test_a_bad_op_is_named_with_its_place_without_a_device(self):
        for step, *parts in [
            (op("gemmm"), "steps[0].op", 'did you mean "gemm"'),
            (op("sum", x="v", exclusive=True), "steps[0].exclusive"),
            (op("sum", x="m", axis=2), "steps[0].axis", "[5, 7]"),
            (op("sum", x="v", out="w"), "steps[0].out", "[7]", "[]"),
            (op("sum", x="out"), "steps[0].x", 'no buffer "out"'),
            (op("gemm", a="m", b="m"), "steps[0]", "inner sizes"),
            (op("gemv", a="m", x="v", norm_weight="w"), "steps[0].norm_weight", "rms_norm"),
            (op("gemv", a="m", x="v", inputs={"b": 1}), "steps[0]", "epilogue"),
            (op("gemm", a="v", b="m"), "steps[0].a", "two axes"),
            (op("dot", x="v", y="ranks"), "f32 [7]", "i32 [7]", "cast"),
            (op("scale", x="v", alpha="s"), "steps[0].alpha", "one element"),
            (op("map", expr="x + y", inputs={"x": "m", "y": "n"}), "[5, 7]", "[7, 3]"),
            (op("axpy", x="v", y="w", out="v"), "overlap"),
            (op("cast", x="v"), "dtype"),
            (op("cast", x="v", dtype="i32", out="w"), "steps[0].dtype", "f32"),
            (op("random_normal"), "shape"),
        ]:
            self.assert_refused(batch(step), *parts)

    def test_the_librarys_refusals_come_before_any_step_runs(self):
        for step, cause in [
            (op("map", expr="x + oops", inputs={"x": "v"}), "oops"),
            (op("softmax", x="ranks"), "i32"),
        ]:
            result = self.run_batch(batch({"print": "v"}, {"repeat": 2, "steps": [step]}), code=2)
            self.assertEqual(result.stdout, "")
            self.assert_mentions(result.stderr, "steps[1].steps[0]", cause)

    def test_the_schema_and_the_manual_have_each_op_and_its_keys(self):
        code = "".join(path.read_text() for path in ROOT.glob("tools/cli/ops/*.c"))
        rows = re.findall(r'\{"(\w+)",\s+OP_KEYS\(([^)]*)\)', code)
        rows += [(name, '"x", "axis"') for name in re.findall(r'REDUCTION\("(\w+)"', code)]
        common = {"op", "out", "dtype", "stream", "comment", "$schema"}
        described = {
            name: set(rule["propertyNames"]["enum"]) - common
            for rule in SCHEMA["definitions"]["op_step"]["oneOf"]
            for name in rule["properties"]["op"]["enum"]
        }
        self.assertEqual({name: set(re.findall(r"\w+", keys)) for name, keys in rows}, described)
        page = (ROOT / "specs/reference/batch-ops.md").read_text()
        words = set(described).union(*described.values())
        self.assertEqual([word for word in words if f"`{word}`" not in page], [])
