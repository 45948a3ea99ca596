"""Garbage collection, exit, and waits that share the interpreter."""

import gc
import os
import signal
import threading
import time

import numpy as np
from package import SAXPY, Case, mr, run_program

# In short loops, since lavapipe ends long ones.
SLOW = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Words { uint words[]; };
layout(binding = 1, r32ui) writeonly uniform uimage2D picture;
void main() {
    uint word = words[gl_LocalInvocationID.x];
    for (int i = 0; i < 50000; i++) word = word * word + 1;
    words[gl_LocalInvocationID.x] = word;
    imageStore(picture, ivec2(0), uvec4(word));
}"""
LEFT_AT_EXIT = """
import gc, weakref
from package import SAXPY, mr

def everything():
    device = mr.Device()
    x, stream, saxpy = device.zeros(4), device.stream(), device.kernel(SAXPY)
    with stream.record() as graph:
        saxpy.launch(1, stream, x=x, y=x, a=1)
    graph.launch(stream)
    cycle = [device, x, stream, saxpy, graph, device.event()]
    cycle.append(cycle)
    return cycle

collected = weakref.ref(everything()[0])
gc.collect()
left = everything()
print(collected())
"""


class Lifetimes(Case):
    def test_memory_is_freed_with_its_last_view(self):
        gc.collect()
        before = self.device.memory_used
        view = self.device.full(1 << 18, 3)[5:7]
        self.assertGreaterEqual(self.device.memory_used, before + (1 << 20))
        self.same(view, [3, 3])
        del view
        self.assertEqual(self.device.memory_used, before)

    def test_objects_keep_their_device_and_survive_its_closing(self):
        x = mr.Device().full(4, 2)
        gc.collect()
        with x.device as device:
            saxpy = device.kernel(SAXPY)
            self.same(x, [2] * 4)
        self.refused((mr.DestroyedError, "closed|destroyed", x.numpy))
        for closed in [x, saxpy, device]:
            closed.close()

    def test_cycles_and_exit_with_work_in_flight_are_silent(self):
        result = run_program(LEFT_AT_EXIT)
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "None\n", ""))

    def test_ctrl_c_from_another_thread_ends_every_wait_before_the_work_does(self):
        device = self.device
        slow, words = device.kernel(SLOW), device.zeros(64, np.uint32)
        picture = device.image(np.zeros((1, 1), np.uint32), "r32ui")
        stream, done = device.stream(), device.event()

        def seconds_of(side):
            start = time.monotonic()
            slow.launch((side, side), stream, words=words, picture=picture)
            stream.synchronize()
            return time.monotonic() - start

        # One launch of about three seconds, which unlike many is queued at once.
        side = 1
        while (seconds := min(seconds_of(side) for _ in range(3))) < 0.03:
            side *= 2
        side = int(side * (3 / seconds) ** 0.5) + 1
        slow.launch((side, side), stream, words=words, picture=picture)
        done.record(stream)
        self.addCleanup(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        waits = [stream.synchronize, done.synchronize, words.numpy, lambda: words.write([0] * 64)]
        for wait in [*waits, device.synchronize, device.close, picture.numpy]:
            timer = threading.Timer(0.02, os.kill, [os.getpid(), signal.SIGINT])
            with self.assertRaises(KeyboardInterrupt):
                timer.start()
                wait()
                timer.join()
            self.assertFalse(done.wait(0), wait)
        self.assertFalse(stream.wait(0.001))
        device.synchronize()
        self.assertTrue(done.wait(0))
