"""Nothing that a user wrote is lost under --out, or when a file is replaced."""

import numpy as np
import pytest

import instability as ins
from instability import table
from instability.book.folders import check_replaceable, publish, work_folder
from instability.errors import InputError
from instability.machine.files import write_text
from instability.study.sweep import run_sweep

BOOK = {
    "index.html": "guide/parameters.html",
    "guide/parameters.html": "",
    "_static/vendor/tex-svg-full.js": "",
}
ROW = {"section": "words", "algorithm": "mc", "dim": 4, "bits": 1, "seed": 0, "metric": "m", "value": 1}


def write(folder, files):
    for name, text in files.items():
        write_text(folder / name, text)


def content(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"html/.buildinfo": "", "html/index.html": "mine"}, "not a built book"),
        ({"results.csv": "name,score\nmine,1\n"}, "not a results table.*--out"),
        ({"results.csv": ",".join([*table.KEYS, "value", "format_version", "note"])}, "column 'note'"),
    ],
)
def test_what_is_not_ours_is_not_replaced(tiny_study, tmp_path, files, cause):
    from instability.book.build import build_book

    write(tmp_path, files)
    with pytest.raises(InputError, match=cause):
        build_book(tiny_study(), [], tmp_path)
    assert content(tmp_path) == files


def test_a_site_that_was_built_over_our_book_is_not_ours(tmp_path):
    write(tmp_path, BOOK | {"index.html": "mine"})
    with pytest.raises(InputError, match="not a built book"):
        check_replaceable(tmp_path)


def test_a_new_book_replaces_our_pages_and_keeps_a_users_files(tmp_path):
    mine = {"CNAME": "mine", "_images/logo.png": "mine", "notes.html": "mine"}
    stale = {"_sources/gone.md": "", "gone.html": "", f"_images/{'a' * 64}.png": "", "kge.html": "old"}
    write(tmp_path / "site", BOOK | mine | stale)
    (tmp_path / "html").symlink_to(tmp_path / "site")
    write(tmp_path / "built", BOOK | {"kge.html": "new"})
    publish(tmp_path / "built", tmp_path / "html")
    assert content(tmp_path / "site") == BOOK | mine | {"kge.html": "new"}


def test_only_a_killed_builds_folder_is_removed(tmp_path):
    write(
        tmp_path, {"building-drawings/source/a.md": "mine", "building-k1lled_0/source/guide/rerunning.md": ""}
    )
    with work_folder(tmp_path) as running, work_folder(tmp_path):
        assert running.exists()
    assert content(tmp_path) == {"building-drawings/source/a.md": "mine"}


def lines_of(path):
    return sorted(path.read_text().splitlines())


def test_a_sweep_of_one_section_keeps_the_other_rows(tiny_study, tmp_path):
    earlier = [ROW, ROW | {"section": "kge", "dim": 999}]
    write_text(tmp_path / "results.csv", table.to_csv(table.make_table(earlier, source="earlier")))
    rows = table.read_csv(run_sweep(tiny_study(), ["kge"], tmp_path))
    assert rows["source"].tolist() == ["earlier"] * 2 + ["tiny"] * len(tiny_study().table("kge"))


@pytest.mark.parametrize("only", [["measures"], []])
@pytest.mark.parametrize("part", [{"dims": 8}, {"bits": 1}, {"algorithms": "mc"}])
def test_a_sweep_of_part_of_the_grid_leaves_the_table_as_it_was(
    tiny_study, tmp_path, monkeypatch, only, part
):
    monkeypatch.setattr(
        "instability.study.contents.Contents.chapters_named", lambda *_: ["measures"]
    )  # for speed
    whole = lines_of(run_sweep(tiny_study(), [], tmp_path))
    assert lines_of(run_sweep(tiny_study(**part), only, tmp_path)) == whole
    assert [path.name for path in tmp_path.iterdir()] == ["results.csv"]


def test_rows_of_other_settings_are_neither_mixed_in_nor_lost(tiny_study, tmp_path):
    for number, epochs in enumerate((1, 2), 1):
        whole = lines_of(run_sweep(tiny_study(), ["measures"], tmp_path))
        other = tiny_study(dims=8, linear_epochs=epochs)
        rows = table.read_csv(run_sweep(other, ["measures"], tmp_path))
        assert set(table.select(rows, variant="base", metric="disagreement")["dim"]) == {8}
        assert set(table.select(rows, metric="knn_overlap")["dim"]) == {4, 8}
        assert lines_of(tmp_path / f"results-earlier-{number}.csv") == whole


def test_a_name_is_no_formula_in_the_table_and_reads_back(tmp_path):
    names = ["=1+1", "'=1+1", "@a", " +a", "-1.5", "'tis"]
    write_text(tmp_path / "t", table.to_csv(table.make_table([ROW | {"source": name} for name in names])))
    written = [line.split(",")[0] for line in (tmp_path / "t").read_text().splitlines()[1:]]
    assert written == ["'=1+1", "''=1+1", "'@a", "' +a", "-1.5", "'tis"]
    assert table.read_csv(tmp_path / "t")["source"].tolist() == names


def test_a_replaced_file_keeps_its_mode_and_its_links(tmp_path):
    (tmp_path / "file").touch(0o640)
    mode = (tmp_path / "file").stat().st_mode
    (tmp_path / "link").symlink_to("file")
    write_text(tmp_path / "link", "new")
    assert (tmp_path / "link").is_symlink()
    assert ((tmp_path / "file").read_text(), (tmp_path / "file").stat().st_mode) == ("new", mode)


def test_a_table_with_the_withdrawn_forecasts_rows_opens_and_keeps_them(tiny_study, tmp_path):
    text = (
        "source,section,variant,algorithm,dim,bits,seed,task,split,metric,setting,value,format_version\n"
        "tiny,forecast,base,mc,800,4,2,sst2,none,forecast_texts,none,7.5,1\n"
    )
    (tmp_path / "results.csv").write_text(text)
    assert run_sweep(tiny_study(), ["kge"], tmp_path).read_text().startswith(text)


VECTORS = np.random.default_rng(0).normal(size=(300, 8)).astype(np.float32)


def test_saved_ids_read_back_exactly_and_are_not_padded(tmp_path):
    words = ["long " * 10_000 + "end", "007", "é\n名", "nul\0", *map(str, range(296))]
    embedding = ins.Embedding(words, VECTORS)
    ins.compare(embedding, embedding, write_vectors=tmp_path)
    saved = ins.load(tmp_path / "new.npz")
    assert (saved.words, saved.vectors.tolist()) == (words, VECTORS.tolist())
    assert (tmp_path / "new.npz").stat().st_size < 1.1 * (VECTORS.nbytes + len("".join(words)))
    np.savez(tmp_path / "bad.npz", vectors=VECTORS, ids_json=b'["cut')
    with pytest.raises(InputError, match="not a JSON list"):
        ins.load(tmp_path / "bad.npz")


def test_saved_vectors_are_all_of_one_run(tmp_path, monkeypatch):
    ins.compare(VECTORS, VECTORS, queries=(VECTORS[:9], VECTORS[:9]), write_vectors=tmp_path)
    first, save = {path: path.read_bytes() for path in tmp_path.iterdir()}, np.savez
    assert len(first) == 4

    def fill_disk(file, **arrays):
        if "new.npz" in file.name:
            raise OSError("full")
        save(file, **arrays)

    with monkeypatch.context() as patched, pytest.raises(OSError, match="full"):
        patched.setattr(np, "savez", fill_disk)
        ins.compare(-VECTORS, VECTORS, write_vectors=tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == first
    ins.compare(-VECTORS, VECTORS, write_vectors=tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new.npz", "old.npz"]
    with pytest.raises(InputError, match="rows have no names"):  # as before they were saved
        ins.compare(tmp_path / "old.npz", VECTORS[1:])
