"""A program as written against release 1.0's Python package. It may not change: every later package
must run it. It uses each public name and parameter, and the behaviour that a program can lean on.

Usage: client.py SPIRV, where the file holds any compute shader whose entry point is main.
"""

import copy
import dataclasses
import gc
import os
import pickle
import sys
import tempfile
import weakref
from contextlib import contextmanager
from pathlib import Path

import millrace as mr
import numpy as np

ADD = """#version 450
#extension GL_GOOGLE_include_directive : require
#include "step.glsl"
layout(local_size_x = 4) in;
layout(constant_id = 0) const float SCALE = 1;
layout(binding = 0) buffer X { float x[]; };
layout(push_constant) uniform P { float threads; float groups; float stream; float lambda; };
void main() { x[gl_GlobalInvocationID.x] += SCALE * (threads + groups + stream + lambda) + STEP; }
"""
SAMPLE = """#version 450
layout(binding = 0) uniform sampler2D picture;
layout(binding = 1) buffer X { float x[]; };
layout(binding = 2) buffer Unused { float unused[]; };
struct Pair { float a; bool b; };
layout(push_constant) uniform P { vec2 at; Pair pair; };
void main() { x[0] = textureLod(picture, at, 0).r + (pair.b ? pair.a : 0); }
"""
HOST = np.array([[3, 1, 2, 6], [4, 0, 5, 7]], np.float32)
ROW = HOST[0]


def same(array, expected, dtype=np.float32):
    """Every result is also an array with 1.0's comparisons."""
    assert isinstance(array, mr.Array) and array.dtype == dtype, (array, dtype)
    assert array.shape == np.shape(expected), (array.shape, expected)
    assert np.allclose(array.numpy(), expected, atol=1e-4), (array.numpy(), expected)
    assert isinstance(array == array, np.ndarray | np.bool_) and array in {array}


def on_host(value, expected):
    assert isinstance(value, np.ndarray | np.generic), type(value)
    assert np.array_equal(value, expected), (value, expected)


@contextmanager
def raises(kind):
    try:
        yield
    except kind:
        return
    raise AssertionError(f"no {kind.__name__}")


def adapters_and_devices(device):
    assert mr.__version__.startswith("1.")
    adapter = device.adapter
    assert isinstance(adapter, mr.Adapter) and adapter.unusable is None
    assert adapter.uuid in [each.uuid for each in mr.adapters()] and {adapter}
    for kind, names in [
        (str, "name driver kind"),
        (bytes, "uuid"),
        (tuple, "features max_groups max_group_size"),
        (int, "index memory_size max_buffer_size max_storage_binding max_shared_memory"),
        (int, "binding_alignment max_push_size max_group_threads subgroup_size queue_count"),
    ]:
        assert all(isinstance(dataclasses.asdict(adapter)[name], kind) for name in names.split())
    with mr.Device(adapter=adapter.index, unchecked_access=True) as other:
        assert other != device and other.adapter.name == adapter.name
        kept = other.empty(1 << 16)
        assert other.memory_used >= kept.nbytes
        other.synchronize()
    other.close()
    with raises(mr.DestroyedError):
        kept.numpy()


def arrays(device):
    x = device.array(data=HOST.astype(">f8").T, dtype="float32", label="x")
    same(x, HOST.T)
    assert (x.device, x.ndim, x.size, x.nbytes, len(x)) == (device, 2, 8, 32, 4)
    assert type(x) is mr.Array and type(x.shape) is tuple and isinstance(x.dtype, np.dtype)
    same(device.array([1, 2]), [1, 2], np.int64)
    same(device.array([1.5]), [1.5], np.float64)
    same(device.zeros(np.array([2, 1])), [[0], [0]])
    same(device.zeros(shape=2, dtype=np.int8, stream=None), [0, 0], np.int8)
    same(device.full([2], 1.5), [1.5, 1.5])
    same(device.full(shape=(), value=7, dtype="u2", stream=device.default_stream), 7, np.uint16)
    x = device.empty(shape=(2, 4), dtype=np.float32, label="x", exportable=False)
    x.write(data=HOST)
    same(x.reshape(4, -1), HOST.reshape(4, 2))
    same(x.reshape(shape=(8,)), HOST.ravel())
    same(x.view(dtype=np.uint8), HOST.view(np.uint8), np.uint8)
    same(x[-1][np.int64(1) : 9], HOST[1, 1:])
    same(x[1:1], HOST[1:1])
    assert [row.numpy().tolist() for row in x] == HOST.tolist()
    assert [element.item() for element in reversed(x[0])] == ROW[::-1].tolist()
    assert type(x[0][0].item()) is float and x[:1].reshape(-1)[:1].item() == 3
    duplicate, into = x.copy(), device.empty((2, 4))
    assert x.copy(out=into, stream=device.default_stream) is into
    x[0].fill(value=9, stream=None)
    x[1].write([1, 2, 3, 4])
    x.numpy()[:] = 0
    same(x, [[9, 9, 9, 9], [1, 2, 3, 4]])
    same(duplicate, HOST)
    same(into, HOST)
    same(device.array(into), HOST)
    with x as entered:
        view = entered[0]
    x.close()
    with raises(mr.DestroyedError):
        view.numpy()


def arrays_among_numpys(device):
    whole = device.array(HOST)
    for x in [device.array(ROW), whole[0], whole.reshape(8)[:4], whole.view("f4")[0].copy()]:
        on_host(x == 1, ROW == 1)
        on_host(x != ROW, ROW != ROW)
        on_host([3, 1, 0, 0] == x, [True, True, False, False])
        on_host(x == x, ROW == ROW)
        on_host(ROW + x, 2 * ROW)
        on_host(x - ROW, 0 * ROW)
        on_host(x * np.float32(2), 2 * ROW)
        on_host(x / np.float64(0.5), 2 * ROW)
        on_host(x + np.array(1), ROW + 1)
        on_host(np.float32(2) * x, 2 * ROW)
        on_host(x > ROW, ROW > ROW)
        on_host(np.float32(2) < x, 2 < ROW)
        on_host(HOST @ x, HOST @ ROW)
        on_host(x @ HOST.T, ROW @ HOST.T)
        for function in [np.sum, np.mean, np.max, np.argmin, np.sort, np.cumsum, np.sqrt, np.all]:
            on_host(function(x), function(ROW))
        for function in [np.transpose, np.squeeze, np.ravel, np.real, np.round, np.std, np.copy]:
            on_host(function(x), function(ROW))
        on_host(np.clip(x, 1, 2), np.clip(ROW, 1, 2))
        on_host(np.take(x, [1]), ROW[1:2])
        on_host(np.reshape(x, (2, 2)), ROW.reshape(2, 2))
        on_host(np.stack([x, x]), [ROW, ROW])
        on_host(np.array([x, x]), [ROW, ROW])
        on_host(np.asarray(x, np.int32), ROW)
        assert np.shape(x) == (4,) and 6 in x and 5 not in x
        assert x[0] and x[0] == 3 and not x[0] != 3 and {x: 1}[x] and x[:] not in {x}
        total = np.zeros(4, np.float32)
        total += x
        on_host(total, ROW)
        rebound = x
        rebound += ROW
        on_host(rebound, 2 * ROW)
        same(x, ROW)
    on_host(np.concatenate(whole), HOST.ravel())
    on_host(HOST[device.array([1, 0]), :], HOST[::-1])


def kernels_and_graphs(device):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "step.glsl").write_text("const float STEP = AMOUNT;\n")
        add = device.kernel(
            source=ADD,
            label="add",
            entry="main",
            defines={"AMOUNT": 1},
            constants={"SCALE": 2},
            include_folders=[Path(folder)],
            subgroup_size=0,
            full_subgroups=False,
            descriptor_count=0,
        )
    assert isinstance(add, mr.Kernel) and add.group_size == (4, 1, 1)
    assert add.parameters[1:] == ("threads", "groups", "stream_", "lambda_")
    for source in [Path(sys.argv[1]), Path(sys.argv[1]).read_bytes()]:
        device.kernel(source).close()

    x, other, stream = device.zeros(8), device.zeros(4), device.stream()
    values = {"threads": 1, "groups": np.float32(2), "stream_": 0.5, "lambda_": True}
    for groups in [1, 1, (1, 1), [1, 1, 1], np.int64(1), np.array([1])]:
        assert add.launch(groups, x=x, **values) is None
    add.launch(2, stream, set0_binding0=x, **values)
    add.launch(0, stream=stream, x=[x], **values)
    same(x, [70] * 4 + [10] * 4)

    with stream.record() as graph:
        add.launch(2, stream, x=x, **values)
        mr.axpy(1, device.full(8, 5), x, stream=stream)
        add.launch(1, x=other, **values)
        same(other, [10] * 4)
    gc.collect()
    same(x, [70] * 4 + [10] * 4)
    assert isinstance(graph, mr.Graph)
    graph.launch()
    graph.launch(stream=stream)
    same(x, [100] * 4 + [40] * 4)
    same(other, [10] * 4)
    with raises(KeyError), stream.record():
        x.fill(0, stream=stream)
        raise KeyError
    with device.stream():
        other.fill(1)
    same(other, [1] * 4)
    return add, graph


def images(device):
    image = device.image(data=HOST, format="r32f", label="picture")
    assert isinstance(image, mr.Image) and image == image and image != HOST.tolist()
    assert (image.shape, image.dtype, image.format) == ((2, 4), np.float32, "r32f")
    image.write(data=HOST + 1)
    on_host(image.numpy(), HOST + 1)
    sampler = device.sampler(filter="nearest", address_mode="repeat", border="white")
    assert isinstance(sampler, mr.Sampler)
    sampled = image.sampled(sampler=sampler)
    assert sampled == mr.SampledImage(image=image, sampler=sampler) == (image, sampler)
    x = device.zeros(1)
    device.kernel(SAMPLE).launch(1, picture=sampled, x=x, at=(1.1, 0.9), pair={"a": 2, "b": True})
    same(x, [7])
    return image, sampler


def streams_and_events(device):
    stream = device.stream(label="s", high_priority=True, wait_policy="sleep", exportable=False)
    start, end = device.event(timed=True, label="start"), device.event(timed=True)
    assert isinstance(stream, mr.Stream) and isinstance(start, mr.Event)
    start.record()
    stream.wait_event(event=start)
    end.record(stream=stream)
    stream.flush()
    assert end.wait(timeout=60) is True and stream.wait(timeout=60) is True
    assert end.synchronize() is None and stream.synchronize() is None
    assert isinstance(start.elapsed(end=end), float)
    device.default_stream.close()
    assert device.default_stream.wait()
    return stream, start


def sharing(device):
    """A device without the features refuses."""
    assert mr.ExportedMemory._fields == ("fd", "dedicated", "allocation_size", "offset", "size")
    if "externalMemoryFd" in device.adapter.features:
        x = device.empty(8, exportable=True)
        fd, _, _, offset, size = x[2:].export()
        os.close(fd)
        assert (offset, size) == (8, 24)
    x, stream = device.empty(1), device.stream()
    for action in [
        x.export,
        stream.export,
        lambda: stream.release(x, x),
        lambda: stream.acquire(x, x, signal=1),
        lambda: stream.wait_signal(signal=1, timeout=0),
        lambda: stream.signal(signal=1),
    ]:
        with raises(mr.InvalidArgumentError):
            action()


def built_in_kernels(device):
    x, row, stream = device.array(HOST), device.array(ROW), device.stream()

    def check(function, expected, dtype=np.float32, /, **arguments):
        """The leading arguments go by position, and then all go by name."""
        leading = list(arguments.values())[: arguments.pop("positional", 1)]
        named = dict(list(arguments.items())[len(leading) :])
        same(function(*leading, **named), expected, dtype)
        out = device.zeros(np.shape(expected), dtype)
        assert function(**arguments, out=out, stream=stream) is out
        same(out, expected, dtype)

    for name in ["sum", "min", "max", "argmin", "argmax"]:
        expected = getattr(np, name)(HOST, axis=1, keepdims=True)
        dtype = np.uint32 if "arg" in name else np.float32
        check(
            getattr(mr, name), expected, dtype, x=x, axis=np.int64(-1), keepdims=True, positional=2
        )
    check(mr.sum, HOST.sum(), x=x)
    norms = np.linalg.norm(HOST, axis=1)
    check(mr.norm, norms, x=x, axis=1, keepdims=False, positional=2)
    check(mr.vecdot, norms**2, x=x, y=x, axis=1, positional=3)
    check(mr.cumsum, HOST.cumsum(1) - HOST, x=x, axis=1, exclusive=True, positional=2)
    check(mr.sort, [6, 3, 2, 1], x=row, descending=True)
    check(mr.histogram, [4, 4], np.uint32, x=x, bins=2, range=(0, 8), positional=3)
    keys, values = mr.sort_pairs(keys=row, values=x[1], descending=True, stream=stream)
    same(keys, [6, 3, 2, 1])
    same(values, [7, 4, 5, 0])

    check(mr.scale, 3 * HOST, alpha=row[0], x=x, positional=2)
    check(mr.cast, HOST, np.int32, x=x, dtype="int32", positional=2)
    check(mr.softmax, np.exp(ROW) / np.exp(ROW).sum(), x=row)
    normal = (ROW - ROW.mean()) / np.sqrt(ROW.var() + 1)
    check(mr.layer_norm, normal * ROW + ROW, x=row, weight=row, bias=row, epsilon=1, positional=4)
    check(mr.rms_norm, ROW**2 / np.sqrt(13.5), x=row, weight=row, epsilon=1, positional=3)
    y = x.copy()
    assert mr.axpy(alpha=np.float32(2), x=x, y=y, stream=stream) is y
    same(y, 3 * HOST)
    inputs = {"expression": np.array(2.0), "dtype": x, "device": row}
    same(mr.map("expression * dtype + device", **inputs), 2 * HOST + ROW)
    assert mr.map("expression * dtype + device", out=y, stream=stream, **inputs) is y

    check(mr.matrix_transpose, HOST.T, x=x)
    flags = {"transpose_a": False, "transpose_b": True}
    check(mr.matmul, 2 * HOST @ HOST.T, a=x, b=x, alpha=2, beta=0, **flags, positional=2)
    same(mr.matmul(x, row, beta=2, out=device.full(2, 1)), HOST @ ROW + 2)
    starts, columns = device.array([0, 1, 4], "u4"), device.array([3, 0, 1, 2], "u4")
    matrix = {"row_starts": starts, "columns": columns, "values": row}
    check(mr.spmv, [36, 34], **matrix, x=row, alpha=2, beta=0, positional=4)

    options = {"seed": 5, "counter": 4, "dtype": np.float32, "stream": stream}
    uniform = mr.random_uniform(device, 8, 2, 3, seed=5).numpy()
    assert all((2 <= uniform) & (uniform < 3))
    same(mr.random_uniform(device=device, shape=4, low=2, high=3, **options), uniform[4:])
    normal = mr.random_normal(device, 8, 2, 3, seed=5).numpy()
    same(mr.random_normal(device=device, shape=4, mean=2, deviation=3, **options), normal[4:])


def errors(device):
    names = "InvalidArgument OutOfRange Destroyed OutOfMemory NoDevice Unsupported Compile Submit"
    for status, name in enumerate([*names.split(), "DeviceLost", "File"], 2):
        kind = getattr(mr, f"{name}Error")
        assert issubclass(kind, mr.Error) and kind.status == status
        assert str(pickle.loads(pickle.dumps(kind("why")))) == "why"
    assert issubclass(mr.InvalidArgumentError, ValueError) and issubclass(mr.FileError, OSError)
    assert issubclass(mr.OutOfRangeError, ValueError) and issubclass(mr.Error, Exception)
    assert issubclass(mr.OutOfMemoryError, MemoryError)
    x = device.array(HOST)
    for kind, action in [
        (mr.NoDeviceError, lambda: mr.Device("no adapter has this name")),
        (mr.CompileError, lambda: device.kernel("#version 450\nnonsense")),
        (mr.InvalidArgumentError, lambda: device.kernel(Path("no such file.comp"))),
        (mr.UnsupportedError, lambda: device.array(["text"])),
        (mr.OutOfRangeError, lambda: device.empty(-1)),
        (mr.OutOfRangeError, lambda: device.empty((1,) * 9)),
        (mr.OutOfRangeError, lambda: device.full(1, 256, np.uint8)),
        (mr.InvalidArgumentError, lambda: x.write(ROW)),
        (mr.InvalidArgumentError, lambda: x.copy(out=x[0])),
        (mr.InvalidArgumentError, lambda: x[0][:1].view(np.float64)),
        (mr.InvalidArgumentError, lambda: mr.sum(x, 2)),
        (mr.InvalidArgumentError, lambda: mr.matmul(x, x)),
        (mr.InvalidArgumentError, lambda: device.default_stream.wait(-1)),
        (ValueError, lambda: x.reshape(3)),
        (ValueError, lambda: x.reshape(1 << 64)),
        (ValueError, lambda: bool(x)),
        (ValueError, x.item),
        (IndexError, lambda: x[2]),
        (TypeError, lambda: len(x[0][0])),
        (TypeError, lambda: x[0.5]),
        (TypeError, lambda: mr.sum(HOST)),
        (TypeError, lambda: x.fill(0, stream=device)),
        (TypeError, lambda: copy.copy(device)),
    ]:
        with raises(kind):
            action()


def objects_as_pythons_own(device, objects):
    for each in [device.zeros(2), device.zeros(2)[0], *objects]:
        assert each.device is device and weakref.ref(each)() is each and each in {each}
        each.name = each.label = each.note = "mine"
        assert vars(each)["note"] == each.label == each.name == "mine"
        each.__class__ = type("Derived", (type(each),), {"answer": 42})
        assert each.answer == 42
        with each as entered:
            assert entered is each
        each.close()

    class Counting(mr.Device):
        def __init__(self, name):
            super().__init__()
            self.name, self.made = name, 0

        def array(self, *arguments, **options):
            self.made += 1
            return super().array(*arguments, **options)

    own = Counting("mine")
    x = own.array(ROW)
    assert x.device is own and own.made == 1
    x.itself = x
    references = [weakref.ref(own), weakref.ref(x)]
    del own
    same(x, ROW)
    del x
    gc.collect()
    assert [reference() for reference in references] == [None, None]


def main():
    with mr.Device() as device:
        for part in [adapters_and_devices, arrays, arrays_among_numpys, sharing, errors]:
            part(device)
        built_in_kernels(device)
        objects = [*kernels_and_graphs(device), *images(device), *streams_and_events(device)]
        objects_as_pythons_own(device, objects)
    print("all as in 1.0")


main()
