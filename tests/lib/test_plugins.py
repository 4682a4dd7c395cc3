"""Loading a reader's FILE.py:NAME."""

import pickle

import pytest

from instability.errors import InputError
from instability.plugins import Plugin

SOURCE = """\
import sys
from dataclasses import dataclass


@dataclass
class Model:
    seed: "int"

    def fit(self):
        return {}["weights"]


def inverse(x):
    return 1 / x


def twice(x):
    return 2 * inverse(x)


leave = sys.exit
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "elsewhere")  # so that sys.path is put back
    (tmp_path / "mine.py").write_text(SOURCE)
    return tmp_path / "mine.py"


def test_a_plugin_runs_the_text_that_was_hashed(mine):
    plugin = Plugin.named("mine.py:twice")
    mine.write_text(SOURCE.replace("2 *", "3 *"))
    edited = Plugin.named("mine.py:twice")
    assert (pickle.loads(pickle.dumps(plugin))(1), edited(1)) == (2, 3)
    assert plugin.sha256 != edited.sha256


def test_a_module_beside_the_file_is_imported_and_hashed(mine):
    mine.write_text("def f():\n    from beside_mine import X\n    return X\n")
    (neighbour := mine.with_name("beside_mine.py")).write_text("X = 1")
    plugin = Plugin.named("mine.py:f")
    assert plugin() == 1
    neighbour.write_text("X = 22")
    edited = Plugin.named("mine.py:f")
    assert (edited.sha256 != plugin.sha256, edited()) == (True, 22)


def test_a_call_does_not_depend_on_an_earlier_one(mine):
    mine.write_text("import random\ndraw = random.Random(0).random\n")
    plugin = Plugin.named("mine.py:draw")
    assert plugin() == plugin()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mine.py:twice", "mine.py:twice, line 14: ZeroDivisionError"),
        ("mine.py:leave", "mine.py:leave, line 21: SystemExit"),
        ("mine.py:thrice", "no 'thrice'. It defines: Model, inverse, twice."),
        ("mine.py", "FILE.py:NAME"),
        ("yours.py:twice", "There is no file .*yours.py"),
    ],
)
def test_a_fault_is_named(mine, text, message):
    with pytest.raises(InputError, match=message):
        Plugin.named(text)(0)


@pytest.mark.parametrize(
    ("source", "message"),
    [("x = 1\ndef f(:\n", "line 2: SyntaxError"), ("\n\nimport absent_package", "line 3: ModuleNotFound")],
)
def test_a_file_that_does_not_run_is_named(mine, source, message):
    mine.write_text(source)
    with pytest.raises(InputError, match=message):
        Plugin.named("mine.py:f").load()


def test_what_the_plugin_made_is_blamed_too(mine):
    plugin = Plugin.named("mine.py:Model")
    with pytest.raises(InputError, match="Model, line 10: KeyError: 'weights'"), plugin.blamed():
        plugin(0).fit()
