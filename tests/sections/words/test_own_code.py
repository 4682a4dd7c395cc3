"""A reader's trainer, quantizer and model. The text is synthetic."""

import re
import runpy
from dataclasses import replace

import nbformat
import pandas as pd
import pytest
import yaml

import instability as ins
from instability.book.parameter_cell import with_values
from instability.errors import InputError
from instability.jobs.parts import committed_keys
from instability.jobs.stages import in_order
from instability.study import notebook
from instability.table import select
from instability_sections.notebook import REFERENCE_RUN, runs_of
from places import ROOT
from running import run_notebooks

BLOCKS = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "book/guide/own-code.md").read_text("utf-8"), re.DOTALL)
PPMI, SCRIPT, KMEANS, SVM = (code for language, code in BLOCKS if language == "python")
(SETTINGS,) = (yaml.safe_load(code) for language, code in BLOCKS if language == "yaml")
SMALL = {"algorithms": "mc", "dims": 4, "bits": 1, "tuning_dim": 4}
OTHERS = """\
import numpy as np
import instability as ins

def again(old, new, bits):
    clip = ins.best_clip(old, bits)
    return ins.quantize(old, bits, clip), ins.quantize(new, bits, clip)

def narrow(sentences, words, dim, seed):
    return np.ones((len(words), dim - 1))

def by_set(sentences, words, dim, seed):
    order = {word: place for place, word in enumerate(set(words))}
    return np.array([[order[word]] * dim for word in words])

def hole(old, new, bits):
    return old, new * np.nan

def lone(old, new, bits):
    return old

class Broken:
    def __init__(self, seed): ...
    def fit(self, x, y):
        raise KeyError("rate")
    def predict(self, x): ...

class Scores(Broken):
    def fit(self, x, y): ...
    def predict(self, x):
        return np.full(len(x), 0.5)

class Coin(Scores):
    def predict(self, x):
        return np.random.default_rng().integers(2, size=len(x))
"""


@pytest.fixture
def mine(tiny, tmp_path, monkeypatch):
    """The guide's params file over the tiny profile, in a folder that is not the working one."""
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    (tmp_path / "mine.py").write_text(PPMI + KMEANS + SVM, encoding="utf-8")
    (tmp_path / "others.py").write_text(OTHERS)
    (tmp_path / "mine.yml").write_text(yaml.safe_dump(SETTINGS | {"profile": str(tiny), "bits": [1, 2, 32]}))
    return tmp_path / "mine.yml"


def keys(study, *experiments):
    return {job.key for job in in_order(each.job for each in study.plan(*experiments))}


def test_the_guides_script_draws_a_readers_trainer(tiny, mine, monkeypatch):
    assert all(len(code.splitlines()) < 20 for code in (PPMI, KMEANS, SVM))
    monkeypatch.chdir(mine.parent)
    mine.with_name("run.py").write_text(
        SCRIPT.replace('"quick"', repr(str(tiny))).replace("25, 50, 100", "4, 8")
    )
    made = runpy.run_path("run.py")
    assert mine.with_name("tradeoff.pdf").read_bytes().startswith(b"%PDF")
    drawn = select(made["figure"].data, panel="ppmi", series="1 bit")["Disagreement (%)"]
    rows = select(made["study"].table("sentences"), algorithm="ppmi", split="test")
    assert drawn.tolist() == select(rows, bits=1, metric="disagreement")["value"].tolist()
    assert select(rows, bits=32, dim=8, metric="quality_new")["value"].item() > 70


@pytest.mark.slow
def test_the_guides_three_go_through_the_chapters(mine):
    names = ("tradeoff", "measures", "selection")
    targets = {ROOT / "notebooks" / f"{name}.ipynb": mine.with_name(f"{name}.ipynb") for name in names}
    run_notebooks(targets, {"profile": str(mine)}, kernels=1)
    for path in targets.values():
        outputs = [output for cell in nbformat.read(path, 4).cells for output in cell.get("outputs", [])]
        pages = " ".join(output.get("data", {}).get("text/html", "") for output in outputs)
        assert "ppmi" in pages and "with the quantizer “kmeans”, with the model “svm”" in pages
        assert "The published run has the built-in quantizer and model." in pages
    _, new = ins.open_study(mine).pair("ppmi", dim=8, bits=2)
    written = runpy.run_path(str(mine.with_name("mine.py")))
    whole = (side.vectors for side in ins.open_study(mine).pair("ppmi", dim=8, bits=32))
    assert new.vectors == pytest.approx(written["kmeans"](*whole, 2)[1])


@pytest.mark.slow
def test_a_cluster_runs_the_code_that_was_planned_though_the_file_is_gone(mine, tmp_path):
    from distributed import LocalCluster

    small = SMALL | {"algorithms": f"{mine.parent}/mine.py:ppmi"}
    local = ins.open_study(mine, **small).table("sentences")
    study = ins.open_study(mine, **small, cache=str(tmp_path / "cache"))
    mine.with_name("mine.py").unlink()
    settings = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**settings, local_directory=tmp_path) as cluster:
        remote = replace(study, scheduler=cluster.scheduler_address).table("sentences")
    pd.testing.assert_frame_equal(remote, local)


def test_the_built_in_quantizer_gives_the_same_rows_as_a_readers(tiny_study, mine):
    ours, theirs = tiny_study(**SMALL), tiny_study(**SMALL, quantizer=f"{mine.parent}/others.py:again")
    table = theirs.table("sentences", "measures")
    assert set(table["source"]) == {"tiny+again"}
    pd.testing.assert_frame_equal(table.assign(source="tiny"), ours.table("sentences", "measures"))


def test_a_key_follows_the_files_content_and_not_its_place(mine):
    before = keys(ins.open_study(mine), "sentences")
    moved = mine.with_name("mine.py").rename(mine.with_name("moved.py"))
    mine.write_text(mine.read_text().replace("mine.py", "moved.py"))
    assert keys(ins.open_study(mine), "sentences") == before
    moved.write_text(PPMI + KMEANS + SVM.replace("0.01", "0.02"), encoding="utf-8")
    cells = ins.open_study(mine).plan("sentences")
    assert {each.keys["algorithm"] for each in cells if each.job.key in before} == {"majority"}


@pytest.mark.parametrize(
    ("key", "name", "message"),
    [
        ("algorithms", "narrow", r"line 8: its result must have the shape \(300, 4\).*not \(300, 3\)"),
        ("algorithms", "by_set", "line 11: it gave two results for the same arguments"),
        ("quantizer", "hole", "line 15: its new matrix has a non-finite value"),
        ("quantizer", "lone", "line 18: it must return two matrices"),
        ("model", "Broken", "line 24: KeyError: 'rate'"),
        ("model", "Scores", "line 27: predict must give classes from 0 to 1, not 0.5"),
        ("model", "Coin", "line 32: it gave two results"),
    ],
)
def test_a_fault_names_the_function_and_its_line(tiny_study, mine, key, name, message):
    for _ in range(2 if name == "Coin" else 1):  # its only job must not pass for done
        with pytest.raises(InputError, match=f"others.py:{name}, {message}"):
            tiny_study(**SMALL | {key: f"{mine.parent}/others.py:{name}"}).table("sentences")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"algorithms": "ppmi"}, "or your own FILE.py:NAME"),
        ({"model": print}, "Put a function in a file"),
        ({"algorithms": "mine.py:cbow"}, "the name 'cbow' is taken"),
        ({"ner_algorithms": "others.py:ppmi"}, "would both be called 'ppmi'"),
        ({"quantizer": "yours.py:f"}, "quantizer cannot be .* There is no file"),
    ],
)
def test_a_bad_name_is_refused(mine, monkeypatch, changes, message):
    monkeypatch.chdir(mine.parent)
    with pytest.raises(InputError, match=message):
        ins.open_study(mine, **changes)


def test_a_chapter_uses_a_readers_steps_or_says_that_it_does_not(mine, monkeypatch, capsys):
    study, said = ins.open_study(mine), []
    monkeypatch.setattr(notebook, "say", said.append)
    for chapter in (name for name, each in study.contents.chapters.items() if each.experiments):
        said.clear()
        shown = notebook.for_chapter(study, chapter)
        jobs = in_order(each.job for each in shown.plan(*study.contents.experiments_of([chapter])))
        used = {plugin.name for job in jobs for plugin in job.plugins} - {"ppmi"}
        if chapter in ("tradeoff", "measures", "selection"):
            assert (used, said) == ({"kmeans", "svm"}, [])
        else:
            assert not used and "not your kmeans and svm" in said[0] and "svm" not in shown.label
    assert not capsys.readouterr().err
    study.plan("floor", "theory")
    assert "built-in quantizer and model, not yours: theory." in capsys.readouterr().err
    assert (study.source_of("floor"), study.source_of("theory")) == ("mine+kmeans+svm", "mine")


def test_the_stored_run_does_not_answer_for_a_readers_model(mine, tiny_study):
    study = ins.open_study("reference", model=f"{mine.parent}/mine.py:svm", dims=25)
    stored = {each.keys["algorithm"] for each in study.plan("sentences") if each.job.key in committed_keys()}
    assert stored == {"majority"}
    runs = runs_of(tiny_study(**SMALL, quantizer=f"{mine.parent}/others.py:again"), "sentences")
    assert set(runs[REFERENCE_RUN].table["source"]) == {"reference"}


def test_a_downloads_parameters_cell_names_the_file_and_no_folder(mine):
    study = ins.open_study("quick", algorithms=f"mc,{mine.parent}/mine.py:ppmi")
    assert 'algorithms = ["mc", "mine.py:ppmi"]' in with_values("", study)
