"""The manual page and the completions, against the commands and options that the CLI has."""

import re
import unittest

from project import BUILD, ROOT, attempt, output_of, scratch_folder

CLI = BUILD / "millrace"
SOURCES = ROOT / "tools/package"
BASH = """source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
word=${COMP_WORDS[-1]}; _millrace "$1" "${word#=}"; printf '%s\\n' "${COMPREPLY[@]}" """
# The two functions stand in for zsh's completion system, which runs only in a terminal.
ZSH = """_describe() { print -l ${(P)2} }; _arguments() { shift; print -l -- $@ }
file=$1; shift; words=("$@"); CURRENT=$#; () { source $file }"""


def commands():
    names = re.findall(r'^    \{"(\w+)",', (ROOT / "tools/cli/main.c").read_text(), re.M)
    assert "run" in names
    return names


def options_of(command):
    """Maps each option to the word for its value, which is empty if it takes none."""
    text = output_of(CLI, command, "--help")
    return dict(re.findall(r"^  (--[\w-]+) (\S*)", text, re.M))


class ManualPage(unittest.TestCase):
    def setUp(self):
        layout = ["-Tascii", "-P-cbou", "-rLL=200n"]
        result = attempt("groff", "-man", "-ww", *layout, SOURCES / "millrace.1.in")
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        parts = re.split(r"^([A-Z][A-Z ]+)\n", result.stdout, flags=re.M)
        self.sections = dict(zip(parts[1::2], parts[2::2], strict=True))

    def test_it_lists_the_commands(self):
        self.assertEqual(re.findall(r"^ {7}(\w+)", self.sections["COMMANDS"], re.M), commands())

    def test_it_gives_each_command_its_options_and_their_values(self):
        listed = {command: {} for command in commands()}
        for group in self.sections["OPTIONS"].split("\n   For ")[1:]:
            for command in group.splitlines()[0].split(", "):
                listed[command] |= re.findall(r"^ {7}(--[\w-]+)(?: (\S+)$)?", group, re.M)
        self.assertEqual(listed, {command: options_of(command) for command in commands()})


class Completion(unittest.TestCase):
    def setUp(self):
        self.folder = scratch_folder(self.addCleanup)
        (self.folder / "my job.json").touch()
        (self.folder / "more").mkdir()

    def offers(self, shell, script, *words):
        file = SOURCES / f"completion.{shell}"
        text = output_of(shell, "-c", script, shell, file, CLI, *words, cwd=self.folder)
        return sorted(filter(None, text.splitlines()))

    def test_bash_offers_the_commands_and_each_ones_options(self):
        self.assertEqual(
            self.offers("bash", BASH, ""), sorted([*commands(), "--help", "--version"])
        )
        for command in commands():
            self.assertEqual(self.offers("bash", BASH, command, "-"), sorted(options_of(command)))

    def test_bash_offers_files_only_where_one_belongs(self):
        files = ["more", "my job.json"]
        for words, expected in [
            ("ru", ["run"]),
            ("run --pr", ["--printf", "--profile"]),
            ("run m", files),
            ("run --watch m", files),
            ("run --trace m", files),
            ("run --trace = m", files),
            ("run --input m", []),
            ("run --input x =", files),
            ("run --input x = my", ["my job.json"]),
            ("run --input = x = m", files),
            ("run --timeout m", []),
            ("inspect --include m", ["more"]),
            ("inspect --define X = m", []),
            ("devices m", []),
            ("unknown m", []),
        ]:
            with self.subTest(words=words):
                self.assertEqual(self.offers("bash", BASH, *words.split()), expected)

    def test_zsh_offers_the_commands_and_each_ones_options(self):
        names = [line.split(":")[0] for line in self.offers("zsh", ZSH, "")]
        self.assertEqual(names, sorted([*commands(), "--help", "--version"]))
        for command in commands():
            lines = "\n".join(self.offers("zsh", ZSH, command, "-"))
            found = re.findall(r"^\*?(--[\w-]+)(?:=\[.*?\]:([^:]+):|\[)", lines, re.M)
            self.assertEqual(dict(found), options_of(command))
