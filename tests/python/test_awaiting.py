"""Streams and events in asyncio's loops."""

import asyncio
import gc
import os
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from package import Case, mr, run_program

# In short loops, since lavapipe ends long ones.
SLOW = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Words { uint words[]; };
void main() {
    uint word = words[gl_LocalInvocationID.x];
    for (int i = 0; i < 50000; i++) word = word * word + 1;
    words[gl_LocalInvocationID.x] = word;
}"""
LEFT_WAITING = f"""
import asyncio, millrace as mr
device = mr.Device()
stream, slow = device.stream(), device.kernel({SLOW!r})
async def wait():
    slow.launch(3, stream, words=device.zeros(64, "u4"))
    await stream
for is_closed in True, False:
    loop = asyncio.new_event_loop()
    loop.set_exception_handler(lambda loop, context: None)
    loop.create_task(wait())
    loop.call_soon(loop.stop)
    loop.run_forever()
    if is_closed:
        loop.close()
"""


def own_descriptors():
    """Counts what this process has open, but for the devices that a driver opens as it needs."""
    targets = [os.path.realpath(entry) for entry in os.scandir("/proc/self/fd")]
    return Counter(re.sub(r"\d", "", each) for each in targets if not each.startswith("/dev/"))


class Awaiting(Case):
    def busy(self, device=None):
        """Returns a stream that has been given work."""
        device = device or self.device
        stream = device.stream()
        device.kernel(SLOW).launch(3, stream, words=device.zeros(64, "u4"))
        return stream

    def test_an_await_ends_after_the_work_and_lets_other_tasks_run(self):
        async def main():
            stream, turns = self.busy(), []
            asyncio.get_running_loop().call_soon(turns.append, "other")
            await stream
            self.assertEqual((stream.wait(0), turns), (True, ["other"]))
            event = self.device.event()
            await event
            event.record(self.busy())
            await event
            self.assertTrue(event.wait(0))

        asyncio.run(main())

    def test_a_cancelled_wait_leaves_the_others_and_no_descriptor_behind(self):
        async def main():
            stream = self.busy()
            tasks = [asyncio.ensure_future(stream) for _ in range(100)]
            await asyncio.sleep(0)
            tasks[0].cancel()
            await asyncio.gather(*tasks[1:])
            self.assertTrue(tasks[0].cancelled() and stream.wait(0))

        asyncio.run(main())
        gc.collect()
        before = own_descriptors()
        asyncio.run(main())
        gc.collect()
        self.assertEqual(own_descriptors() - before, Counter())

    def test_several_loops_wait_for_one_stream(self):
        stream = self.busy()

        async def main():
            await stream
            return stream.wait(0)

        with ThreadPoolExecutor(3) as pool:
            self.assertEqual(list(pool.map(lambda _: asyncio.run(main()), range(3))), [True] * 3)

    def test_closing_the_stream_or_the_device_ends_a_wait_and_refuses_the_next(self):
        async def main(closed):
            stream = self.busy(mr.Device())
            asyncio.get_running_loop().call_soon(closed(stream).close)
            await stream
            with self.assertRaises(mr.DestroyedError):
                await stream

        asyncio.run(main(lambda stream: stream))
        asyncio.run(main(lambda stream: stream.device))

    def test_a_recording_stream_and_failed_work_raise_in_the_task(self):
        async def main():
            stream = self.device.stream()
            with stream.record(), self.assertRaisesRegex(ValueError, "recording"):
                await stream
            waiting = asyncio.ensure_future(stream)
            failure = mr._abi.Completion(status=mr.SubmitError.status, message=b"it never ran")

            def fail(stream, inbox, callback, ticket):
                asyncio.get_running_loop().call_soon(callback, failure, ticket)

            with mock.patch.dict(mr._abi.functions, stream_notify_inbox=fail):
                with self.assertRaisesRegex(mr.SubmitError, "it never ran"):
                    await waiting

        asyncio.run(main())

    def test_a_program_may_exit_while_its_tasks_wait(self):
        result = run_program(LEFT_WAITING)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
