import runpy

import pytest

from instability import table
from instability.data import sources
from instability.jobs import parts
from instability.jobs.runner import missing_jobs
from instability.jobs.store import Store
from instability_sections.contents import load_params
from instability_sections.study import WholeStudy
from instability_sections.words.analysis.inside import first_flips
from instability_sections.words.protocol.embeddings import WordJobs


def test_a_saved_part_serves_only_the_same_parameters(tiny_study, tmp_path):
    study = tiny_study()
    jobs = [cell.job for cell in study.plan("measures")]
    parts.save(tmp_path / "parts" / "one", jobs, study.table("measures"), {}, study.store)
    changed = [cell.job for cell in tiny_study(knn_queries=61).plan("measures")]
    store = Store(tmp_path / "cache")
    parts.restore(changed, store, tmp_path / "parts")
    assert not store.root.exists()
    parts.restore(jobs, store, tmp_path / "parts")
    assert not missing_jobs(jobs, store)


def test_a_committed_input_is_not_made_again(tiny_study, tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "parts_folder", lambda: tmp_path / "parts")
    made = tiny_study()
    vocabulary = WordJobs(made.params).vocabulary
    made.run([vocabulary])
    parts.save(tmp_path / "parts" / "one", [vocabulary], table.make_table([]), {}, made.store)
    ran = tiny_study(cache=str(tmp_path / "cache")).run([WordJobs(made.params).scale])
    assert [job.stage.name for job in ran] == ["scale"]


def test_the_committed_parts_are_the_whole_reference_run(request):
    script = runpy.run_path(request.config.rootpath / "results" / "run.py")
    planned = script["planned_parts"](WholeStudy(load_params("reference")))
    committed = {part.name: record for part, record in parts.committed().items()}
    assert committed.keys() == planned.keys()
    for name, record in committed.items():
        assert {each.job.key for each in planned[name]} <= set(record["jobs"]), f"{name} is out of date"
        assert "dirty" not in record["code"]
    assert sum(path.stat().st_size for path in parts.parts_folder().parent.rglob("*.*")) < 30e6


def test_a_check_recomputes_a_part_and_notices_a_changed_value(
    tiny_study, tmp_path, monkeypatch, capsys, request
):
    script, study = runpy.run_path(request.config.rootpath / "results" / "run.py"), tiny_study(dims=4, bits=1)
    monkeypatch.setattr(parts, "parts_folder", lambda: tmp_path)
    cells = script["planned_parts"](study)["words-mc-0"]
    study.run(cell.job for cell in cells)
    rows = script["table_of"](study, cells, study.store)
    rows.loc[0, "value"] += 1
    parts.save(
        tmp_path / "part", [cell.job for cell in cells], rows, script["record"](study, cells), study.store
    )
    script["check"](study, tmp_path / "part", cells)
    assert f"{len(rows) - 1} of {len(rows)} values are identical" in capsys.readouterr().out


def test_reading_with_an_unrelated_data_folder_fetches_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "download", lambda url, to: pytest.fail(f"fetched {url}"))
    study = WholeStudy(load_params("reference", {"data": str(tmp_path), "cache": str(tmp_path / "cache")}))
    flips, cell = first_flips(study)
    assert flips is None
    assert cell["task"] == "sst2"


def test_reading_with_the_tasks_text_shows_flipped_sentences(real_data):
    flips, _ = first_flips(WholeStudy(load_params("reference", {"data": str(real_data.data), "jobs": 1})))
    assert len(flips)
    assert (flips["Old model"] != flips["New model"]).all()
