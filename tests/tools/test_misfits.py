"""A batch whose data does not fit its shader runs, with a warning."""

import json

from cli_case import CLI, NO_DEVICE, CliCase, glsl

SOURCE = glsl(
    """layout(binding = 0) buffer X { float x[]; };
    layout(binding = 1) buffer P { vec3 p[]; };
    layout(binding = 2) uniform Settings { vec4 origin, gain; };""",
    "x[i] = p[i].x + origin.x;",
)


def batch(points, settings):
    launch = {"launch": "k", "threads": 2, "args": ["x", "points", settings]}
    return {
        "buffers": {
            "x": {"shape": 2},
            "points": {"shape": points, "range": {}},
            "short": {"shape": 4},
            "bytes": {"shape": 32, "dtype": "u8"},
        },
        "kernels": {"k": {"source": SOURCE}},
        "steps": [launch, {"repeat": 3, "steps": [launch]}, {"print": "x"}],
    }


class Misfits(CliCase):
    def warnings(self, *words, **options):
        """Returns the warnings of a command, whose report and standard error must agree."""
        result = self.cli(*words, "--json", **options)
        prefix = "millrace: warning: "
        lines = [line for line in result.stderr.splitlines() if line.startswith(prefix)]
        listed = json.loads(result.stdout).get("warnings", [])
        self.assertEqual([prefix + text for text in listed], lines)
        return listed

    def test_run_and_check_warn_once_for_each_kernel_and_binding(self):
        self.assertEqual(self.printed(batch([4, 3], "short")), [[0, 4]])
        points, settings = self.warnings("run", "batch.json")
        self.assert_mentions(points, '"points" is f32 [4, 3]', '0.1 ("p")', '"k"', "12 ", "16 ")
        self.assert_mentions(settings, '"short"', '0.2 ("Settings")', "16 bytes", "needs 32")
        self.assertEqual(self.warnings("check", "batch.json", env=NO_DEVICE), [points, settings])

    def test_padded_data_bytes_and_values_get_no_warning(self):
        for settings in ("bytes", {"values": {"origin": [0] * 4, "gain": [0] * 4}}):
            self.write("batch.json", batch([3, 4], settings))
            self.assertEqual(self.warnings("check", "batch.json", env=NO_DEVICE), [])

    def test_a_replayed_capture_warns_by_its_sizes(self):
        self.write("batch.json", batch([5, 3], "short"))
        self.execute(CLI, "run", "batch.json", env={"MILLRACE_CAPTURE": "captured"})
        points, settings = self.warnings("run", "captured")
        self.assert_mentions(points, "60 bytes", "16 apart")
        self.assert_mentions(settings, "needs 32")
