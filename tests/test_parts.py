import runpy

import pytest

from instability import parts, table
from instability.params import load_params
from instability.runner import missing_jobs
from instability.store import Store
from instability.study import Study


def test_a_saved_part_serves_only_the_same_parameters(tiny_study, tmp_path):
    study = tiny_study()
    jobs = [cell.job for cell in study.cells("measures")]
    parts.save(tmp_path / "parts" / "one", jobs, study.table("measures"), {}, study.store)
    changed = [cell.job for cell in tiny_study(knn_queries=61).cells("measures")]
    store = Store(tmp_path / "cache")
    parts.restore(changed, store, tmp_path / "parts")
    assert not store.root.exists()
    parts.restore(jobs, store, tmp_path / "parts")
    assert not missing_jobs(jobs, store)


@pytest.mark.parametrize(
    "part", [part for part in parts.committed() if part.name.startswith("words")], ids=lambda p: p.name
)
def test_a_committed_part_gives_its_table_with_no_data_and_no_training(part, tmp_path, monkeypatch):
    monkeypatch.setattr("instability.runner.executor_for", None)
    monkeypatch.setattr("instability.data.sources.download", None)
    monkeypatch.setattr("instability.data.wikipedia.download", None)
    _, algorithm, seed = part.name.split("-")
    study = Study(load_params("reference", {"algorithms": algorithm, "seeds": seed, "cache": str(tmp_path)}))
    found, expected = study.table("sentences", "measures"), table.read_csv(part / "table.csv")
    assert found[table.KEYS].equals(expected[table.KEYS])
    assert found["value"].tolist() == pytest.approx(expected["value"].tolist())
    assert study.sizes["words"] == 20_000


def test_a_check_recomputes_a_part_and_notices_a_changed_value(
    tiny_study, tmp_path, monkeypatch, capsys, request
):
    script, study = runpy.run_path(request.config.rootpath / "results" / "run.py"), tiny_study(dims=4, bits=1)
    monkeypatch.setattr(parts, "parts_folder", lambda: tmp_path)
    cells = script["planned_parts"](study)["words-mc-0"]
    study.run(cell.job for cell in cells)
    rows = script["rows_of"](study, cells, study.store)
    rows.loc[0, "value"] += 1
    parts.save(
        tmp_path / "part", [cell.job for cell in cells], rows, script["record"](study, cells), study.store
    )
    script["check"](study, "part", cells)
    assert f"{len(rows) - 1} of {len(rows)} values are identical" in capsys.readouterr().out
