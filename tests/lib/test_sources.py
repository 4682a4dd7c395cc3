import hashlib
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from instability.data.sentences import read_task, task_sources
from instability.data.sources import (
    Download,
    Folders,
    UserFiles,
    UserText,
    Wheel,
    combined_sha256,
    file_sha256,
)
from instability.errors import InputError
from instability_sections.kge.data import graph_sources
from instability_sections.words.data.treebank import binary_phrases, read_phrase_task, trees_source
from instability_sections.words.data.wikipedia import Snapshot

CONTENT = b"otter"
HASH = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder, and its address on a loopback server."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    folder = tmp_path / "served"
    folder.mkdir()
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield folder, f"http://127.0.0.1:{server.server_port}"
    server.shutdown()
    server.server_close()


def test_a_download_is_cached_and_mended(served, tmp_path):
    folder, address = served
    (folder / "file").write_bytes(CONTENT)
    source = Download("set/file", HASH, f"{address}/file", Folders(tmp_path / "cache"))
    source.fetch()[0].write_bytes(b"cut")
    assert source.fetch()[0].read_bytes() == CONTENT
    (folder / "file").unlink()
    assert source.fetch() == [tmp_path / "cache" / "data" / "set" / "file"]


@pytest.mark.parametrize(("content", "cause"), [(None, "404"), (b"heron", "not match the known hash")])
def test_a_failed_download_says_how_to_supply_the_file(served, tmp_path, content, cause):
    folder, address = served
    if content:
        (folder / "file").write_bytes(content)
    folders = Folders(tmp_path / "cache", tmp_path / "data")
    source = Download("set/file", HASH, f"{address}/file", folders)
    with pytest.raises(InputError, match=f"(?s){cause}.*{HASH}.*{address}/file.*DIR/set/file.*--data DIR"):
        source.fetch()
    assert not any(path.is_file() for path in folders.cache.rglob("*"))
    (folders.data / "set").mkdir(parents=True)
    (folders.data / "set" / "file").write_bytes(CONTENT)
    assert source.fetch() == [folders.data / "set" / "file"]
    (folders.data / "set" / "file").write_bytes(b"heron")
    with pytest.raises(InputError, match="wrong hash"):
        source.fetch()


def test_a_busy_server_is_asked_again(served, tmp_path, monkeypatch):
    folder, address = served
    (folder / "file").write_bytes(CONTENT)
    refusals, serve = [429, 503, 429], SimpleHTTPRequestHandler.do_GET
    monkeypatch.setattr(
        SimpleHTTPRequestHandler,
        "do_GET",
        lambda self: self.send_error(refusals.pop()) if refusals else serve(self),
    )
    assert Download("set/file", HASH, f"{address}/file", Folders(tmp_path)).fetch()[0].read_bytes() == CONTENT
    refusals += [429] * 9
    with pytest.raises(InputError, match=r"(?s)429.*by hand"):
        Download("set/other", HASH, f"{address}/file", Folders(tmp_path)).fetch()


def test_a_wheel_comes_through_pip(served, tmp_path, monkeypatch):
    folder, address = served
    name = "toy_data-1.0-py3-none-any.whl"
    with zipfile.ZipFile(folder / name, "w") as wheel:
        wheel.writestr("toy_data/text", CONTENT)
        wheel.writestr(
            "toy_data-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: toy-data\nVersion: 1.0\n"
        )
        wheel.writestr("toy_data-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", address)
    folders = Folders(tmp_path / "cache")
    assert Wheel(name, file_sha256(folder / name), "toy-data==1.0", folders).read("toy_data/text") == CONTENT
    with pytest.raises(InputError, match=r"(?s)Could not download.*pip download .*toy-data==2\.0"):
        Wheel("other.whl", HASH, "toy-data==2.0", folders).fetch()


def test_a_snapshot_download_resumes_and_is_checked(served, tmp_path):
    folder, address = served
    (folder / "AA").mkdir()
    (folder / "AA" / "wiki_00").write_bytes(CONTENT)
    snapshot = Snapshot(
        "wikipedia/toy", address, 2, combined_sha256([HASH, HASH]), Folders(tmp_path / "cache")
    )
    with pytest.raises(InputError, match=r"(?s)404.*by hand"):
        snapshot.fetch()
    (folder / "AA" / "wiki_00").rename(folder / "AA" / "wiki_01")
    files = snapshot.fetch()
    assert [file.read_bytes() for file in files] == [CONTENT] * 2
    for member in ("wiki_00", "wiki_01"):
        (folder / "AA" / member).write_bytes(b"heron")
    files[0].write_bytes(b"cut")
    with pytest.raises(InputError, match="wrong hash"):
        snapshot.fetch()


def test_a_users_file_is_known_by_its_content(tmp_path):
    for name in "ab":
        (tmp_path / name).write_bytes(CONTENT)
    first, second = (UserFiles([tmp_path / name], Folders(tmp_path)) for name in "ab")
    assert first.identity == second.identity
    (tmp_path / "a").write_bytes(b"changed")
    assert UserFiles([tmp_path / "a"], Folders(tmp_path)).identity != first.identity
    with pytest.raises(InputError, match="changed during the run"):
        first.fetch()


def test_a_text_that_was_once_garbled_has_another_identity(file, tmp_path):
    """Stored results of a file in UTF-8 or Windows-1252 stay valid."""
    for text, encoding in {
        "café": "cp1252",
        "字": "utf-8",
        "这家酒店的房间很干净，服务也很好。": "gbk",
    }.items():
        text_source, plain = (
            kind([file(text.encode(encoding))], Folders(tmp_path)) for kind in (UserText, UserFiles)
        )
        assert (text_source.identity == plain.identity) == (encoding != "gbk")


def test_a_tree_gives_its_distinct_phrases_that_are_not_neutral():
    trees = "(4 (2 A) (3 (4 Fine) (2 film)))\n(2 (0 awful) (4 joy))\n(1 (1 not) (4 Fine))\n"
    assert binary_phrases(trees) == [
        ("fine", 1),
        ("fine film", 1),
        ("a fine film", 1),
        ("not", 0),
        ("not fine", 0),
    ]


def test_sst2_on_phrases_has_glues_size_and_the_same_held_out_sentences(real_data):
    sources = task_sources("sst2", "original", real_data)
    plain, phrases = (
        read_task("sst2", sources, 0),
        read_phrase_task([trees_source(real_data), *sources[1:]], 0),
    )
    assert (phrases.splits == 0).sum() == 67_349
    assert phrases.texts[67_349:] == plain.texts[6920:]


def test_fb15k_is_downloaded_unless_the_user_has_files_of_their_own(tmp_path):
    folders = Folders(tmp_path / "cache", tmp_path)
    (tmp_path / "train.txt").write_text("of another data set")
    assert not any(source.is_at_hand() for source in graph_sources("fb15k", folders))
    (tmp_path / "fb15k").mkdir()
    for split in ("train", "valid", "test"):
        (tmp_path / "fb15k" / f"{split}.txt").write_text("a\tb\tc\n")
    assert graph_sources("fb15k", folders)[0].fetch() == [tmp_path / "fb15k" / "train.txt"]
