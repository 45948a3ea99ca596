"""millrace.exe takes names in any script, and its files and standard streams are binary."""

import json

import numpy as np
from wine_case import WineCase

NAME = "größe 水 🌊"
# In text mode, Windows would add a byte before each 10, and stop reading at a 26.
AWKWARD_BYTES = np.array([10, 13, 10, 26, 0, 255, 13, 7], np.uint8)


def batch_of(buffer, name="x"):
    batch = {"buffers": {name: buffer}, "steps": [{"print": name}]}
    return json.dumps(batch, ensure_ascii=False).encode()


class Cli(WineCase):
    def test_arguments_files_and_variables_may_be_in_any_script(self):
        folder = self.folder / NAME
        folder.mkdir()
        np.save(folder / f"{NAME}.npy", AWKWARD_BYTES)
        (folder / "batch.json").write_bytes(batch_of({"file": f"{NAME}.npy"}, "水"))
        words = [f"{NAME}\\batch.json", "--json", f"--output=水={NAME}/🌊.npy"]
        result = self.cli("run", *words, MILLRACE_TRACE=f"{NAME}.json")
        self.assertEqual(json.loads(result.stdout)["prints"][0]["data"], AWKWARD_BYTES.tolist())
        np.testing.assert_array_equal(np.load(folder / "🌊.npy"), AWKWARD_BYTES)
        self.assertTrue(json.loads((self.folder / f"{NAME}.json").read_text()))

    def test_a_message_gives_a_name_in_utf_8(self):
        self.assertIn(f"{NAME}.json", self.cli("check", f"{NAME}.json", code=2).stderr.decode())

    def test_standard_output_has_plain_newlines(self):
        batch = json.dumps({"buffers": {"x": {"data": [[1.5, 2], [3, 4]]}}, "steps": []}).encode()
        result = self.cli("run", "-", "--output=x=-", feed=batch)
        self.assertEqual(result.stdout, b"1.5,2.0\n3.0,4.0\n")

    def test_standard_input_is_read_to_its_end(self):
        # In UTF-16, this letter holds the byte 26.
        batch = batch_of({"data": [1, 2]}, "Ě").decode().encode("utf-16")
        self.assertIn(26, batch)
        report = json.loads(self.cli("run", "-", "--json", feed=batch).stdout)
        self.assertEqual(report["prints"][0]["data"], [1, 2])

    def test_an_output_replaces_an_older_file(self):
        (self.folder / "x.csv").write_text("a longer and older text")
        self.cli("run", "-", "--output=x=x.csv", feed=batch_of({"data": [[1.5, 2]]}))
        self.assertEqual((self.folder / "x.csv").read_bytes(), b"1.5,2.0\n")
        self.assertEqual([path.name for path in self.folder.iterdir()], ["x.csv"])

    def test_an_output_may_go_to_the_null_device(self):
        batch = {
            "buffers": {"x": {"data": [1]}},
            "steps": [{"save": "x", "file": "NUL", "format": "raw"}],
        }
        self.cli("run", "-", feed=json.dumps(batch).encode())
        self.assertEqual(list(self.folder.iterdir()), [])
