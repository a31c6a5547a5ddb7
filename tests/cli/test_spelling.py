"""An error names a flag in a command, and an argument in Python."""

import ast
import re
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import neurovalue as nv
import public
from neurovalue._spelling import option, spelt_as_flags
from neurovalue.cli import app

SOURCE = Path(nv.__file__).parent
ONLY_IN_COMMANDS = re.compile(r"(cli|presentation|serve)/|command\.py|_counts/output\.py")
TREES = {
    file.relative_to(SOURCE).as_posix(): ast.parse(file.read_text(encoding="utf-8"))
    for file in SOURCE.rglob("*.py")
}


def test_one_fault_is_spelt_both_ways(tmp_path):
    pd.DataFrame({"neuron": [1], "value": [1]}).to_csv(path := tmp_path / "a.csv")
    failed = CliRunner().invoke(app, ["geometry", str(path), "--out", str(tmp_path)])
    assert str(failed.exception).endswith("Name yours with --column count=NAME.")
    with pytest.raises(nv.InputError, match=r"Name yours with columns=\{'count': 'NAME'\}\.$"):
        nv.studies.geometry(path)


def test_no_error_that_python_can_meet_has_a_flag_written_into_it():
    written = [
        f"{name}:{node.lineno}"
        for name, tree in TREES.items()
        if not ONLY_IN_COMMANDS.search(name)
        for node in ast.walk(tree)
        if isinstance(node, ast.Raise) and re.search("--[a-z{]", ast.unparse(node))
    ]
    assert written == []


def test_every_option_that_an_error_names_exists_as_an_argument_and_as_a_flag():
    calls = [n for tree in TREES.values() for n in ast.walk(tree) if isinstance(n, ast.Call)]
    firsts = [call.args[0] for call in calls if ast.unparse(call.func) == "option"]
    named = {first.value for first in firsts if isinstance(first, ast.Constant)}
    surface = "\n".join(public.surface()) + "\n"
    assert len(named) > 20
    for argument in named:
        assert re.search(rf"[( ]{argument}[=)]", surface), argument
        with spelt_as_flags():
            assert re.search(rf" {option(argument)}!?\n", surface), argument
