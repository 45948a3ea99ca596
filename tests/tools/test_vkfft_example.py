"""VkFFT, a library that knows nothing of Millrace, runs as stream work between launches."""

import re

import numpy as np
from cli_case import ROOT, CliCase

SOURCE = ROOT / "specs/examples/vkfft.cpp"
REPORT = re.compile(r"VkFFT in (.*): (\d+) points differ .* has (.*)")


def last_packet():
    away = np.fft.fftfreq(256) * 256
    packet, turn = np.roll(np.exp(-(away**2) / 80), 63), np.exp(-0.001j * away**2)
    for _ in range(16):
        packet = np.fft.ifft(turn * np.fft.fft(turn * packet))
    return packet


class VkfftExample(CliCase):
    def test_calls_and_a_graph_give_what_millrace_fft_and_numpy_give(self):
        libraries = self.execute("pkg-config", "--libs", "spirv", "vulkan").stdout.split()
        libraries += ["-lglslang-default-resource-limits", "-lstdc++", "-lm"]
        # Optimizing VkFFT's generator of shaders is slow.
        program = self.compile(SOURCE, "-O0", *libraries, "-Wl,--exclude-libs,ALL")
        reports = REPORT.findall(self.execute(program).stdout)
        self.assertEqual([each[:2] for each in reports], [("calls", "0"), ("a graph", "0")])
        for _, _, printed in reports:
            values = [complex(word.replace("i", "j")) for word in printed.split()]
            np.testing.assert_allclose(values, last_packet()[[12, 16, 20]], rtol=0, atol=1e-3)
