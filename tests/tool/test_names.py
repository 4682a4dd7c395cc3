"""A file's name reaches a terminal or a page as text, and a page holds no path of the machine."""

import json

import nbformat
import numpy as np
import pytest

import instability as ins
from instability.book.pages import tidy
from instability.data.sources import Folders, UserFiles
from instability.machine.layout import project_root
from instability_sections.contents import load_params
from instability_sections.study import WholeStudy
from running import run_notebooks

NAME, SPELT = "a\x1b[2J\x9b\u202eb", r"a\x1b[2J\x9b\u202eb"


def write_vectors(path, seed):
    """One word is there twice, so that a note names the file."""
    rows = np.random.default_rng(seed).normal(size=(80, 3))
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"w{max(row, 1)} {' '.join(map(str, x))}\n" for row, x in enumerate(rows)))
    return path


def test_errors_and_warnings_spell_out_a_names_control_characters(tmp_path):
    with pytest.raises(ins.InputError) as raised:
        ins.load(tmp_path / NAME)
    with pytest.warns(UserWarning, match="first vector") as warned:
        ins.load(write_vectors(tmp_path / NAME, 0))
    for message in (str(raised.value), str(warned[0].message)):
        assert SPELT in message
        assert message.isprintable()


@pytest.mark.parametrize("arguments", [[f"{NAME}\nc"], ["file", "--html", f"file/{NAME}\nc/page.html"]])
def test_the_command_spells_them_out(command, tmp_path, arguments):
    write_vectors(tmp_path / "file", 0)
    done = command("compare", "file", *arguments, cwd=tmp_path)
    assert done.returncode == 2
    assert rf"{SPELT}\nc" in done.stderr
    assert done.stderr.strip().isprintable()
    assert str(tmp_path) not in done.stderr


@pytest.mark.slow
def test_the_compare_chapter_names_files_plainly_and_without_their_place(tiny, tmp_path):
    files = {
        f"compare_{age}": str(write_vectors(tmp_path / age / NAME, seed))
        for seed, age in enumerate(("old", "new"))
    }
    page = tmp_path / "page.ipynb"
    run_notebooks({project_root() / "notebooks" / "compare.ipynb": page}, {"profile": str(tiny), **files}, 1)
    text = json.dumps(tidy(nbformat.read(page, 4), WholeStudy(load_params(tiny, files))), ensure_ascii=False)
    assert f"Yours: old/{SPELT} against new/{SPELT}.".replace("\\", "\\\\") in text
    assert "first vector" in text
    assert str(tmp_path) not in text
    assert "\u202e" not in text


def test_a_folders_files_are_found_through_links_and_only_once(tmp_path):
    inner, outer = (write_vectors(tmp_path / name / "part", 0) for name in ("corpus", "elsewhere"))
    (inner.parent / "more").symlink_to(outer.parent)
    (outer.parent / "back").symlink_to(tmp_path)
    found = UserFiles([inner.parent], Folders(tmp_path)).fetch()
    assert [path.resolve() for path in found] == [outer, inner]
