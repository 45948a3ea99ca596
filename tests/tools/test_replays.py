"""A repeat that replays a graph gives what its steps give when they are written out."""

import json

from cli_case import CliCase, glsl

# The result depends on every launch, on their order, and on which buffer is which.
MIX = glsl(
    """layout(binding = 0) readonly buffer X { uint x[]; };
    layout(binding = 1) buffer Y { uint y[]; };
    layout(push_constant) uniform Push { uint salt; };""",
    "y[i] = y[i] * 1664525u + (x[i] ^ (x[i] >> 7)) + salt;",
    threads=2,
)
COUNT_DOWN = glsl("layout(binding = 0) buffer R { float r[]; };", "r[0] -= 1;")
NAMES = "abcde"


def mix(source, target, salt=1, **more):
    return {"launch": "mix", "groups": 1, "args": [source, target], "push": {"salt": salt}} | more


def written_out(steps, names, indices):
    """The same work with no repeat. `names` maps each name to the buffer that it stands for."""
    for step in steps:
        if "repeat" in step:
            for index in range(step["repeat"]):
                yield from written_out(step["steps"], names, indices | {step.get("index"): index})
                for first, second in step.get("swap", []):
                    names[first], names[second] = names[second], names[first]
            continue
        plain = step | {
            key: names[step[key]] for key in {"copy", "to", "fill", "print"} & set(step)
        }
        if step.get("launch") == "mix":
            salt = step["push"]["salt"]
            plain["push"] = {"salt": indices[salt["index"]] if isinstance(salt, dict) else salt}
            plain["args"] = [names[name] for name in step["args"]]
        yield plain


class Replays(CliCase):
    def report(self, steps):
        buffers = {name: {"dtype": "u32", "data": [i, 7 + i]} for i, name in enumerate(NAMES)}
        batch = {
            "buffers": buffers | {"left": {"data": [100]}},
            "kernels": {"mix": {"source": MIX}, "count_down": {"source": COUNT_DOWN}},
            "steps": steps,
        }
        report = json.loads(self.run_batch(batch, "--json").stdout)
        return [each["data"] for each in report["prints"]], report["replays"]

    def replays_of(self, loop, rounds_run=None):
        """Checks the loop's results, and returns how many replays it made."""
        prints = [{"print": name} for name in NAMES]
        printed, replays = self.report([loop, *prints])
        reference = loop | {"repeat": rounds_run or loop["repeat"]}
        plain = written_out([reference, *prints], {name: name for name in NAMES}, {})
        self.assertEqual(self.report(list(plain)), (printed, 0))
        return replays

    def test_launches_copies_and_fills_replay_with_rounds_left_over(self):
        body = [mix("a", "b"), {"copy": "b", "to": "c"}, mix("c", "a"), {"fill": "c", "value": 3}]
        self.assertGreaterEqual(self.replays_of({"repeat": 43, "steps": [*body, mix("c", "b")]}), 8)

    def test_a_graph_holds_a_whole_period_of_the_swaps(self):
        body = [mix("a", "b"), mix("b", "d"), mix("d", "c")]
        period_of_6 = [["a", "b"], ["b", "c"], ["d", "e"]]
        self.assertEqual(self.replays_of({"repeat": 65, "swap": period_of_6, "steps": body}), 10)
        self.assertEqual(self.replays_of({"repeat": 47, "swap": period_of_6, "steps": body * 2}), 0)

    def test_inner_loops_are_recorded_with_their_swaps_and_indices(self):
        inner = {"repeat": 3, "index": "j", "swap": [["a", "b"]]}
        inner["steps"] = [mix("a", "b", {"index": "j"})]
        loop = {"repeat": 59, "swap": [["b", "c"]], "steps": [inner, mix("b", "c")]}
        self.assertGreaterEqual(self.replays_of(loop), 8)

    def test_the_period_counts_swaps_that_only_an_inner_loop_makes(self):
        inner = {"repeat": 3, "swap": [["a", "b"]], "steps": [mix("a", "b")]}
        self.assertEqual(self.replays_of({"repeat": 43, "steps": [inner, mix("b", "c")]}), 10)

    def test_an_inner_graph_follows_the_outer_loops_index_and_swaps(self):
        inner = {"repeat": 32, "steps": [mix("a", "b", {"index": "i"}), mix("b", "a")] * 2}
        loop = {"repeat": 3, "index": "i", "swap": [["a", "c"]], "steps": [inner, {"print": "a"}]}
        self.assertEqual(self.replays_of(loop), 3 * 8)

    def test_streams_and_events_replay_as_one_graph(self):
        body = [
            mix("a", "b", stream="first"),
            {"record": "mixed", "stream": "first"},
            mix("d", "e", stream="third"),
            {"wait": "mixed", "stream": "second"},
            mix("b", "a", stream="second"),
        ]
        self.assertGreaterEqual(self.replays_of({"repeat": 35, "steps": body}), 8)

    def test_until_looks_at_the_same_rounds_between_replays(self):
        body = [mix("a", "b"), {"launch": "count_down", "groups": 1, "args": ["left"]}]
        until = {"buffer": "left", "below": 1, "every": 11}
        loop = {"repeat": 1000, "swap": [["a", "b"]], "until": until, "steps": body}
        self.assertEqual(self.replays_of(loop, rounds_run=110), 10)

    def test_host_steps_and_the_loops_own_index_run_step_by_step(self):
        looking = {"repeat": 1, "until": {"buffer": "left", "below": 101}, "steps": []}
        for last in [{"print": "a"}, {"synchronize": True}, looking, mix("a", "c", {"index": "i"})]:
            with self.subTest(last=last):
                body = [mix("a", "b"), mix("b", "a"), mix("b", "c"), last]
                self.assertEqual(self.replays_of({"repeat": 32, "index": "i", "steps": body}), 0)
