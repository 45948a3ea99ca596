"""Arrays on their way to other libraries, processes and devices, and to and from the host."""

import copy
import gc
import pickle
import weakref

import numpy as np
from package import SAXPY, Case, mr, run_program
from properties import NUMBERS, Property, examples, xp

PADDED = np.dtype({"names": ["a", "b"], "formats": ["u1", ("f4", 2)], "offsets": [0, 8]})


class Elsewhere:
    """An array on another GPU, whose library can copy it to the host."""

    def __init__(self, host):
        self.host = host

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, dl_device=None, **options):
        return self.host.__dlpack__() if dl_device == (1, 0) else None


class Copies(Property):
    @examples(20)
    def test_dlpack_copies_any_view_in_both_directions(self):
        host, x = self.pair(self.shape(), self.dtype(NUMBERS))
        np.testing.assert_array_equal(np.from_dlpack(x), host, strict=True)
        self.same(xp.from_dlpack(host.T), host.T)
        self.same(mr.from_dlpack(Elsewhere(host)), host)

    def test_dlpack_shares_our_own_arrays_and_refuses_what_it_cannot_do(self):
        x = self.device.zeros(2)
        shared, copied = xp.from_dlpack(x, copy=False), xp.from_dlpack(x, copy=True)
        x.fill(1)
        self.same(shared, np.ones(2, "f4"))
        self.same(copied, np.zeros(2, "f4"))
        self.assertEqual(x.__dlpack_device__(), (1, 0))
        for action in (
            lambda: x.__dlpack__(copy=False),
            lambda: x.__dlpack__(dl_device=(2, 0)),
            lambda: x.__dlpack__(stream=1),
            self.device.zeros(2, PADDED).__dlpack__,
            lambda: xp.from_dlpack(np.zeros(2), copy=False),
        ):
            self.assertRaises(BufferError, action)
        self.assertRaises(AttributeError, xp.from_dlpack, [1])

    @examples(20)
    def test_pickles_and_copies_keep_the_class_the_dtype_and_every_bit(self):
        shape, dtype = self.shape(), np.dtype(self.choice([PADDED, mr.bfloat16, "f2", "f4", "c8"]))
        data = self.random.bytes(int(np.prod(shape)) * dtype.itemsize)
        x = self.device.array(np.frombuffer(data, dtype).reshape(shape))
        x = self.choice([x, xp.asarray(x)]).T
        twins = [pickle.loads(pickle.dumps(x)), copy.copy(x), copy.deepcopy([x])[0]]
        x.close()
        for twin in twins:
            self.assertEqual((type(twin), twin.dtype, twin.shape), (type(x), dtype, x.shape))
            self.assertEqual(twin.T.copy().reshape(-1).view("u1").numpy().tobytes(), data)

    def test_a_pickle_loads_on_the_default_device_and_a_copy_stays_on_its_own(self):
        with mr.Device() as other:
            x = other.full(2, 3)
            self.assertIs(pickle.loads(pickle.dumps(x)).device, self.device)
            self.assertIs(copy.deepcopy(x).device, other)
            for each in other, other.stream(), other.event():
                self.assertRaisesRegex(TypeError, "cannot be pickled", pickle.dumps, each)

    def test_a_view_moves_to_another_device(self):
        host = self.values((3, 4), "f4")
        x = self.scattered(host)
        with mr.Device() as other:
            moved = x.to_device(other)
            self.assertIs(moved.device, other)
            self.assertIs(moved.to_device(other), moved)
            self.same(moved, host)
            self.same(moved[1:].to_device(self.device), host[1:])
            self.same(moved[:0].to_device(self.device), host[:0])

    def test_numpy_takes_images_and_lists_of_arrays(self):
        host = self.values((2, 3), "f4")
        x = xp.asarray(host)
        for taken in self.device.image(host, "r32f"), list(x), [list(row) for row in x]:
            np.testing.assert_array_equal(np.asarray(taken), host, strict=True)
        self.assertRaises(TypeError, iter, x[0, 0])

    @examples(15)
    def test_a_strided_view_is_written_filled_copied_and_viewed(self):
        shape, dtype = self.shape(), self.dtype(["f4", "i4"])
        x, host = self.scattered(self.values(shape, dtype)), self.values(shape, dtype)
        x.write(host)
        self.same(x.view("u4"), host.view("u4"))
        self.same(x.copy(out=self.scattered(np.zeros_like(host))), host)
        x.fill(7)
        self.same(x, np.full_like(host, 7))

    def test_writing_a_strided_view_leaves_its_gaps_alone(self):
        x = self.device.zeros(6, "i4")
        x[::3].write([1, 2])
        x[:0:-3].fill(7)
        self.assertEqual(x.numpy().tolist(), [1, 0, 7, 2, 0, 7])

    def test_bfloat16_rounds_to_even_and_comes_back_as_float32(self):
        given = [1 + 2**-8, 1 + 3 * 2**-8, 1 + 2**-8 + 2**-40, -np.inf, np.nan, 2**-133, 3.4e38]
        rounded = np.array([1, 1 + 2**-6, 1 + 2**-7, -np.inf, np.nan, 2**-133, np.inf], "f4")
        x = self.device.array(given, mr.bfloat16)
        np.testing.assert_array_equal(x.numpy(), rounded, strict=True)
        x[1:3].write(np.array([2.5, 3]))
        x[3:].fill(-4)
        self.assertEqual((x.nbytes, x[1].item(), x.view("u2")[0].item()), (14, 2.5, 0x3F80))
        self.assertEqual(mr.cast(x[:4], "f4").numpy().tolist(), [1, 2.5, 3, -4])


class Mapping(Case):
    def test_a_mapped_view_has_the_arrays_own_bytes_once_the_work_on_them_is_done(self):
        x = self.device.empty(4, memory="upload")
        y = self.device.array(np.ones((2, 2), "f4"), memory="readback")
        x.mapped("write")[:] = [1, 2, 3, 4]
        self.device.kernel(SAXPY).launch(1, x=x, y=y, a=2)
        seen = y[::-1, 1].mapped("read")
        self.assertEqual((seen.tolist(), seen.flags.writeable), ([9, 5], False))
        y.mapped()[1] = 0
        self.same(y, [[3, 5], [0, 0]])
        self.assertEqual(self.device.empty(3, PADDED, memory="upload").mapped().dtype, PADDED)
        self.assertEqual(self.device.empty((0, 2), memory="upload").mapped().shape, (0, 2))
        self.refused(
            (ValueError, "memory=", self.device.zeros(1).mapped),
            (ValueError, "read-write", lambda: x.mapped("r")),
            (ValueError, "readback", lambda: self.device.empty(1, memory="host")),
        )

    def test_a_close_takes_place_when_the_last_view_has_gone(self):
        for closed in (lambda x: x), (lambda x: x.device):
            x = mr.Device().array([1, 2], "i4", memory="readback")
            view = x.mapped()[1:]
            closed(x).close()
            self.refused((mr.DestroyedError, "closed", x.mapped))
            self.assertEqual(view[0], 2)
            del view
            self.refused((mr.DestroyedError, "closed|destroyed", x.numpy))

    def test_a_view_keeps_its_device_until_it_goes(self):
        x = mr.Device().array([1, 2], "i4", memory="upload")
        view, device = x.mapped(), weakref.ref(x.device)
        del x
        gc.collect()
        self.assertEqual((view.tolist(), device() is None), ([1, 2], False))
        del view
        self.assertIsNone(device())

    def test_a_view_outlives_its_closed_device_up_to_the_exit(self):
        result = run_program("""
import millrace as mr
with mr.Device() as device, device.empty(1 << 24, memory="upload") as x:
    view = x.mapped()
view[-1] = 3
print(view[-1])""")
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "3.0\n", ""))
