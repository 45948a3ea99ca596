"""A batch states a file's format, heading and columns, where the file leaves them open."""

import json

import numpy as np
from cli_case import NO_DEVICE, CliCase

TABLE = [[1.5, -2], [0.25, 5]]
PEOPLE = 'name,age,note,height\n"Doe, J",30,a;b,1.5\nÅsa,41,,1.75\n'


def batch(**buffers):
    return {"buffers": buffers, "steps": [{"print": name} for name in buffers]}


class Tables(CliCase):
    def assert_read_as(self, wanted, cases):
        """Each case is a file's name, its contents and its keys."""
        buffers = {name: {"file": name} | keys for name, _, keys in cases}
        for name, contents, _ in cases:
            self.write(name, contents)
        got = dict(zip(buffers, self.printed(batch(**buffers)), strict=True))
        self.assertEqual(got, dict.fromkeys(buffers, wanted))

    def messages(self, name, contents, code=0, **keys):
        self.write(name, contents)
        self.write("batch.json", batch(x={"file": name} | keys))
        lines = self.cli("check", "batch.json", code=code, env=NO_DEVICE).stderr.splitlines()
        return "\n".join(line for line in lines if "were not checked" not in line)

    def test_a_suffix_or_the_batch_gives_the_format(self):
        raw = np.float32(TABLE).tobytes()
        self.assert_read_as(
            TABLE,
            [
                ("a.TSV", "a\tb\n1.5\t-2\n0.25\t5\n", {"dtype": "f32"}),
                ("b.txt", "1.5 -2\n0.25 5\n", {"format": "csv"}),
                ("c.csv", raw, {"format": "raw", "dtype": "f32", "shape": [2, 2]}),
            ],
        )

    def test_text_that_is_read_as_raw_bytes_gets_a_warning_and_numbers_get_none(self):
        for text in b"1,2\n3,4\n", "1\t2\n3\t4".encode("utf-16"), "µ,speed\n1,2\n3,4".encode():
            self.assertIn("looks like text", self.messages("x.txt", text, dtype="f32"))
            self.assertEqual(self.messages("x.txt", text, dtype="f32", format="raw"), "")
        for numbers in np.random.default_rng(1).normal(size=4), [10, 49], np.arange(48, 58):
            self.assertEqual(self.messages("x.bin", np.float32(numbers).tobytes(), dtype="f32"), "")

    def test_a_header_is_skipped_or_kept_as_the_batch_says(self):
        rows = "1.5,-2\n0.25,5\n"
        self.assert_read_as(
            TABLE,
            [
                ("pandas.csv", "0,1\n" + rows, {"header": True}),
                ("titled.csv", "Results,\n\n2023,2024\n" + rows, {"header": True}),
                ("spaces.csv", "My results\na b\n" + rows.replace(",", " "), {"header": True}),
                ("none.csv", rows, {"header": False}),
            ],
        )
        self.assertIn("line 1 is read as data", self.messages("x.csv", "0,1\n" + rows))
        self.assertEqual(self.messages("x.csv", "0,1\n" + rows, header=False), "")
        self.assertIn('"a" is not a number', self.messages("x.csv", "a\n1\n", 2, header=False))
        self.assertIn("may be a title", self.messages("x.csv", "a\n" + rows, 2, header=True))
        self.assert_read_as(
            [1.5, 2.05], [("x.csv", "a\n1,5\n2,05\n", {"header": True, "decimal": ","})]
        )
        self.assertIn("line 2 is skipped", self.messages("x.csv", "# a,b\n" + rows, header=True))
        indexed = ",0,1\n0,1.5,2\n"
        self.assertIn("line 1 is read as data", self.messages("x.csv", indexed, columns=[1, 2]))
        self.assertIn("row index", self.messages("x.csv", indexed, 2, header=True))

    def test_columns_are_picked_by_heading_or_number_whatever_the_others_hold(self):
        body = PEOPLE.split("\n", 1)[1]
        quoted = PEOPLE.replace("a;b", '"a ""b"",\nc"')
        self.assert_read_as(
            [[1.5, 30], [1.75, 41]],
            [
                ("named.csv", PEOPLE, {"columns": ["height", "age"]}),
                ("mixed.csv", quoted, {"columns": [3, "age"]}),
                ("numbered.csv", "Staff\n" + PEOPLE, {"columns": [3, 1]}),
                ("stated.csv", "Staff,,,\n" + PEOPLE, {"columns": [3, 1], "header": True}),
                ("cases.csv", "Age\n" + PEOPLE.title(), {"columns": ["HEIGHT", "age"]}),
                ("twins.csv", "h,H\n30,1.5\n41,1.75\n", {"columns": ["H", "h"]}),
                ("inches.csv", PEOPLE.replace("a;b", '5" disk'), {"columns": [3, 1]}),
                (
                    "commas.csv",
                    'n,a,h\nx,30,"1,5"\ny,41,"1,75"\n',
                    {"columns": ["h", "a"], "decimal": ","},
                ),
                ("bare.csv", body, {"columns": [3, 1]}),
                ("german.csv", "n;a;h;\nx, y;30;1,5;\nz;41;1,75;ok\n", {"columns": ["h", "a"]}),
                ("tabs.tsv", "a;b\t30\t1.5\nc;d\t41\t1.75\n", {"columns": [2, 1]}),
                ("pandas.csv", ",0,1\n0,1.5,30\n1,1.75,41\n", {"columns": ["0", "1"]}),
            ],
        )

    def test_a_total_below_picked_columns_is_pointed_out(self):
        told = self.messages("x.csv", PEOPLE + "Total,71,,3.25\n", columns=["age"])
        self.assertIn('line 4, "Total", is read as a row', told)

    def test_one_column_is_picked_whatever_its_shape_or_heading(self):
        self.assert_read_as(
            [1, 2],
            [
                ("shaped.csv", "1,7\n2,4\n", {"columns": [0], "shape": [2]}),
                ("spaced.tsv", "my value\n1\n2\n", {"columns": ["my value"]}),
            ],
        )

    def test_keys_that_cannot_work_are_refused(self):
        self.assert_refused(batch(x={"shape": 2, "format": "rgba8"}), 'file format "rgba8"')
        given = json.dumps(batch(x={"shape": 2}))
        self.assertIn("only once", self.cli("run", "-", "--input=x=-", input=given, code=2).stderr)

    def test_booleans_are_ones_and_zeros(self):
        self.assert_read_as([[1, 2], [0, 3]], [("x.csv", "ok,n\nTrue,2\nFALSE,3\n", {})])

    def test_columns_that_could_be_misread_are_refused(self):
        for contents, keys, cause in (
            (PEOPLE, {}, '"columns" can leave out'),
            (PEOPLE, {"columns": ["heigth"]}, 'no column "heigth"; did you mean "height"'),
            (PEOPLE, {"columns": [4]}, "no column 4; it has 4"),
            (PEOPLE, {"columns": ["note"]}, 'line 2, column 3: "a;b" is not a number'),
            (PEOPLE, {"columns": ["age"], "header": False}, "give the column's number"),
            (PEOPLE, {"columns": ["age"], "format": "raw"}, "for a table"),
            (PEOPLE, {"format": "cvs"}, 'did you mean "csv"'),
            (PEOPLE.replace('"', ""), {"columns": [3]}, "ragged"),
            ("a,b\nrow,1,2\n", {"columns": ["b"]}, "ragged"),
            ("a,b\n5,6\n0,1\n2,7\n", {"columns": ["0", "1"]}, 'no column "0"'),
            ("a,a\n1,2\n", {"columns": ["a"]}, 'several columns "a"'),
        ):
            with self.subTest(cause):
                self.assertIn(cause, self.messages("x.csv", contents, 2, **keys))

    def test_a_row_of_missing_values_is_named_wherever_it_is(self):
        for contents, line in (
            ("a,b\n,\n1.5,2\n", 2),
            ("1.5,2\n\n,\n3,4\n", 3),
            ("1.5\t2\n\t\n", 2),
            ('a\n1.5\n""\n', 3),
        ):
            self.assertIn(f"line {line}, and any other empty", self.messages("x.csv", contents))

    def test_tables_are_saved_as_text_to_files_and_to_standard_output(self):
        steps = [{"save": "x", "file": "x.txt", "format": "csv"}]
        steps += [{"expect": "x", "file": "wanted", "format": "csv", "columns": [2, 1]}]
        self.write("wanted", "a,-2,1.5\nb,5,0.25\n")
        given = {"buffers": {"x": {"data": TABLE}}, "steps": steps}
        output = self.run_batch(given, "--output", "x=-", "--output", "x=x.tsv").stdout
        self.assertEqual(output, "1.5,-2.0\n0.25,5.0\n")
        self.assertEqual((self.folder / "x.txt").read_text(), output)
        self.assertEqual(np.loadtxt(self.folder / "x.tsv", delimiter="\t").tolist(), TABLE)
        self.assertEqual(self.printed(given, "--output", "x=-"), [TABLE])
        self.assertFalse((self.folder / "-").exists())

    def test_an_input_takes_the_batchs_keys_unless_its_suffix_names_another_format(self):
        keys = {"file": "absent", "format": "csv", "columns": ["b"]}
        images = {"i": {"format": "r32f", "file": "i.txt", "file_format": "csv", "header": True}}
        self.write("i.txt", "0,1\n1.5,-2\n0.25,5\n")
        given = batch(x=keys) | {"images": images}
        given["steps"].append({"print": "i"})
        for path in "-", "/dev/stdin":
            result = self.run_batch(given, "--json", f"--input=x={path}", input="a,b\n1,2\n3,4\n")
            prints = json.loads(result.stdout)["prints"]
            self.assertEqual([each["data"] for each in prints], [[2, 4], TABLE])
        np.save(self.folder / "x.npy", [7.0])
        self.assertEqual(self.printed(given, "--input=x=x.npy")[0], [7])
