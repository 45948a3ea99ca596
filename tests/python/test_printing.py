"""What print() and repr() show of arrays and of the other objects."""

import contextlib
import re
from unittest import mock

import numpy as np
from package import SAXPY, Case, mr
from properties import Property, examples, xp


@contextlib.contextmanager
def reads():
    """Lists the size of each array that the host reads."""
    sizes, read = [], mr.Array._read
    with mock.patch.object(mr.Array, "_read", lambda x, to: (sizes.append(x.size), read(x, to))):
        yield sizes


class Arrays(Property):
    @examples(60)
    def test_values_appear_as_numpy_shows_them_under_its_options(self):
        shape = self.shape(lengths=(0, 1, 2, 3, 4, 5, 6, 7, 9))
        host, x = self.pair(shape, self.dtype(["?", "i4", "f4", "c8"]))
        options = dict(threshold=self.choice([0, 5, 1000]), edgeitems=self.choice([1, 2, 3]))
        with np.printoptions(**options, precision=self.choice([1, 8]), linewidth=60):
            self.assertEqual((str(x), f"{x}"), (str(host), str(host)))
            values = np.array2string(host, separator=", ", prefix="Array(", suffix=",")
            self.assertTrue(repr(x).startswith(f"Array({values},"), repr(x))
            self.assertTrue(repr(x).endswith(f"dtype={host.dtype})"), repr(x))

    def test_a_repr_names_the_class_the_dtype_and_a_shape_that_is_hidden(self):
        array = self.device.array
        self.assertEqual(repr(array([1, 2], "i4")), "millrace.Array([1, 2], dtype=int32)")
        self.assertEqual(repr(xp.asarray(1.5, dtype=mr.bfloat16)), "Array(1.5, dtype=bfloat16)")
        self.assertEqual(
            repr(xp.zeros((0, 2), dtype="f4")), "Array([], shape=(0, 2), dtype=float32)"
        )
        self.assertIn("..., 0, 0, 0], shape=(2000,), dtype=int8", repr(xp.zeros(2000, dtype="i1")))

    def test_a_large_array_reads_back_only_its_corners(self):
        record = np.dtype([("a", "i4"), ("b", "f4")])
        for shape, dtype in [((300, 500), "i4"), ((5,) * 6, "i4"), ((6,) * 4, record)]:
            host = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
            with reads() as sizes, np.printoptions(edgeitems=2):
                self.assertEqual(str(self.device.array(host)), str(host))
            self.assertEqual(sum(sizes), 4 ** len(shape))

    def test_a_format_applies_to_one_element(self):
        self.assertEqual(
            f"{xp.asarray([2.5], dtype='f4'):6.3f} {xp.asarray(255):#x}", " 2.500 0xff"
        )
        with self.assertRaisesRegex(TypeError, r"one element.*\(2,\)"):
            format(xp.zeros(2), ".3f")

    def test_an_array_that_cannot_be_read_says_why(self):
        x, stream = self.device.zeros((2, 3)), self.device.stream()
        with stream.current(), stream.record():
            self.assertRegex(repr(x.T), r"shape=\(3, 2\).*recording")
        x.close()
        for text in repr(x), str(x.T), str(x[:0]):
            self.assertRegex(text, "float32.*closed")

    def test_an_error_about_an_array_does_not_read_it(self):
        saxpy, x = self.device.kernel(SAXPY), self.device.zeros(4)
        with reads() as sizes:
            for value in x, [x]:
                with self.assertRaisesRegex(ValueError, r"shape=\(4,\)"):
                    saxpy.launch(1, x=x, y=x, a=value)
            self.assertRaises(TypeError, xp.zeros, 1, device=x)
            self.assertRaises(TypeError, mr.random_uniform, x, 1, seed=1)
        self.assertEqual(sizes, [])


class Objects(Case):
    def test_each_object_shows_its_label_its_particulars_and_whether_it_is_closed(self):
        device = mr.Device()
        stream, x = device.stream(label="side"), device.zeros(4)
        saxpy = device.kernel(SAXPY, label="saxpy")
        with stream.record() as graph:
            saxpy.launch(1, stream, x=x, y=x, a=1)
            self.assertRegex(f"{stream} {graph}", "recording.*unfinished")
        patterns = {
            stream: 'Stream "side"',
            graph: 'Graph "side".*launches=1, transfers=0',
            saxpy: r'Kernel "saxpy".*\(x: float32\[\], y: float32\[\], a: float32\).*\(4, 1, 1\)',
            device.event(timed=True, label="done"): 'Event "done".*timed',
            device.image(np.zeros((2, 3), "f4"), "r32f"): r"Image.*r32f, shape=\(2, 3\)",
            device.sampler(filter="linear"): "Sampler.*linear.*clamp",
            device: f"Device.*{re.escape(device.adapter.name)}",
        }
        default = device.default_stream
        for each, pattern in patterns.items():
            self.assertRegex(repr(each), pattern)
            self.assertNotIn("closed", f"{each} {default}")
            each.close()
            self.assertIn("closed", repr(each))
        self.assertRegex(repr(default), "default.*closed")
        self.assertRegex(repr(device.adapter), rf"Adapter.*{re.escape(device.adapter.name)}.*GiB")
