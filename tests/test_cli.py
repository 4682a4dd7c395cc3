import json
import os
import re
import socket
import sys

import numpy as np
import pytest
import typer
from platformdirs import user_cache_path

from instability import cli
from instability.models.compiled import compiled


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--set", "alhpa=2"], "nearest is 'alpha'"),
        (["--set", "alpha"], "KEY=VALUE"),
        (["--only", "tradeof"], "nearest is 'tradeoff'"),
        (["--set", "tasks=sst"], "nearest built-in one is 'sst"),
        (["--set", "corpus=absent.txt"], "no file or folder"),
        (["--set", "device=cuda:99"], "device 'cuda:99' is not there"),
        (["--data", "absent"], "data must be a folder"),
        (["--jobs", "two"], "jobs cannot be 'two'"),
    ],
)
def test_bad_input_stops_before_any_work(command, tiny, tmp_path, arguments, cause):
    done = command("sweep", "--params", tiny, "--cache", "cache", *arguments, cwd=tmp_path)
    assert (done.returncode, cause in done.stderr, "Traceback" in done.stderr) == (2, True, False)
    assert not list(tmp_path.iterdir())


def test_a_dry_run_counts_jobs_and_runs_none(command, tiny, tiny_study, tmp_path):
    def totals(*arguments):
        listing = command(
            "sweep", "--dry-run", "--params", tiny, "--only", "measures", *arguments, cwd=tmp_path
        ).stdout
        return [
            int(count) for count in re.search(r"Total +(\d+) +(\d+) +(\d+) +\d+ s +\d+ MB", listing).groups()
        ]

    jobs, cached, to_run = totals("--cache", "cache")
    assert (cached, to_run) == (0, jobs)
    assert not list(tmp_path.iterdir())
    tiny_study().table("sentences", "measures")
    assert totals() == [jobs, jobs, 0]


def test_the_papers_profile_plans_without_its_dumps_and_then_asks_for_them(command, tmp_path):
    assert "embedding (glove)" in command("sweep", "--params", "paper", "--dry-run").stdout
    done = command("sweep", "--params", "paper", "--only", "theory", "--out", tmp_path)
    assert (done.returncode, "wikiextractor" in done.stderr) == (2, True)


def test_a_diverging_job_is_named_with_its_parameters(command, tiny, tmp_path):
    done = command("sweep", "--params", tiny, "--only", "measures", "--set", "mc_rate=99", "--out", tmp_path)
    assert done.returncode == 2
    assert re.search(r"embedding\(algorithm=mc, dim=4, seed=0, .*rate=99.*diverged", done.stderr)
    assert not (tmp_path / "results.csv").exists()


def test_a_faulty_task_file_stops_the_run_before_any_training(command, tiny, tmp_path):
    (tmp_path / "bad.csv").write_text("text,label\na,b,c\n")
    done = command("sweep", "--params", tiny, "--set", "tasks=bad.csv", "--cache", ".", cwd=tmp_path)
    assert (done.returncode, "bad.csv, line 2: 3 fields" in done.stderr) == (2, True)
    stages = {json.loads(path.read_text())["stage"] for path in tmp_path.glob("store-v1/done/*/job.json")}
    assert stages == {"task", "graph"}


def test_a_small_vocabulary_stops_the_run_before_any_training(command, tiny, tmp_path):
    large = ["--set", "vocabulary=9000", "--set", "measure_words=9000", "--set", "largest_k=8000"]
    done = command("sweep", "--params", tiny, "--only", "measures", *large, "--cache", ".", cwd=tmp_path)
    assert (done.returncode, "Set largest_k" in done.stderr) == (2, True)
    stages = {json.loads(path.read_text())["stage"] for path in tmp_path.glob("store-v1/done/*/job.json")}
    assert stages == {"task", "corpus", "vocabulary"}


@pytest.mark.parametrize(
    ("error", "status", "said"),
    [
        (typer.Exit(1), 1, ""),
        (MemoryError(), 2, "ran out of memory"),
        (RuntimeError("DefaultCPUAllocator: can't allocate memory"), 2, "ran out of memory"),
        (
            PermissionError(13, "Denied", str(user_cache_path("instability").resolve())),
            2,
            "INSTABILITY_CACHE",
        ),
        (ZeroDivisionError(), 3, "a fault in instability"),
        (EOFError(), 3, ""),
        (BrokenPipeError(32, "Broken pipe"), 141, ""),
    ],
)
def test_status_1_is_a_crossed_threshold_alone(monkeypatch, capsys, error, status, said):
    app = typer.Typer(pretty_exceptions_enable=False)

    @app.command()
    def fail():
        raise error

    monkeypatch.setattr(cli, "app", app)
    for name in ("stdout", "stderr", "excepthook"):  # typer replaces these
        monkeypatch.setattr(sys, name, getattr(sys, name))
    monkeypatch.setattr(sys, "argv", ["instability"])
    with pytest.raises(SystemExit) as stop:
        cli.main()
    printed = capsys.readouterr().err
    assert (stop.value.code, said in printed, "Traceback" in printed) == (status, True, "fault" in said)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the limit")
def test_a_limit_on_memory_is_named(command, tmp_path):
    import resource

    np.save(tmp_path / "x.npy", np.random.default_rng(0).normal(size=(10_000, 300)).astype(np.float32))
    done = command(
        "compare",
        *[tmp_path / "x.npy"] * 2,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**28, 2**28)),
        timeout=100,
    )
    assert (done.returncode, "memory" in done.stderr, "Traceback" in done.stderr) == (2, True, False)


def test_a_kernel_compiles_where_no_cache_can_be_written():
    names = {}
    exec("def double(x): return 2 * x", names)  # numba has no place to cache this either
    assert compiled(names["double"])(4) == 8


@pytest.mark.slow
def test_an_absent_scheduler_is_named(command, tiny, tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        done = command(
            "sweep", "--params", tiny, "--cache", tmp_path, "--out", tmp_path, "--scheduler", address
        )
    assert (done.returncode, f"No dask scheduler answers at {address}" in done.stderr) == (2, True)


def test_a_prompt_keeps_its_last_space():
    study = cli._open_study("quick", ["compare_query_prompts=query: ,query: "])
    assert study.params.compare_query_prompts == ("query: ", "query: ")
