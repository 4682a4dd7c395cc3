import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import psutil
import pytest

from instability.errors import JobError
from instability.jobs.runner import missing_jobs, run
from instability.jobs.store import Store
from toy_stages import double, fill_disk, long_epoch, number

LIGHT = ["--only", "measures", "--set", "seeds=0,1"]


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "cache")


def test_keys_follow_content_and_not_spelling():
    assert number(value=3, pause=0).key == number(pause=0.0, value=3.0).key
    assert double(of=number(value=3)).key != double(of=number(value=4)).key


def test_failed_jobs_are_named_and_the_others_finish(store):
    jobs = {value: double(of=number(value=value)) for value in (1, "raise", "crash", 13, 2)}
    with pytest.raises(JobError) as failure:
        run(jobs.values(), store, workers=2)
    message = str(failure.value)
    assert "3 of 10 jobs failed, and 2 that need them did not run" in message
    assert "number(value=raise): ZeroDivisionError: on purpose" in message
    assert "number(value=crash): its worker process died" in message
    assert "ValueError: unlucky" in message
    assert [store.artifact(jobs[value].key)["array"][0] for value in (1, 2)] == [2, 4]


@pytest.mark.parametrize("damage", ["cut", "flip", "delete", "manifest"])
def test_a_damaged_artifact_is_made_anew(store, damage):
    job = number(value=7)
    run([job], store, workers=1)
    path = store.artifact(job.key).folder / ("job.json" if damage == "manifest" else "array.npy")
    content = path.read_bytes()
    path.unlink() if damage == "delete" else path.write_bytes(
        content[:-1] + b"\1" if damage == "flip" else content[:200]
    )
    assert len(run([double(of=job)], store, workers=1)) == 2
    assert set(store.artifact(double(of=job).key)["array"]) == {14}


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_leaves_no_half_result(store, tmp_path):
    (tmp_path / "full").touch()
    jobs = [number(value=1), fill_disk(full_while=str(tmp_path / "full"))]
    with pytest.raises(JobError, match="the disk is full"):
        run(jobs, store, workers=1)
    assert not list(store.root.rglob("half"))
    (tmp_path / "full").unlink()
    assert run(jobs, store, workers=1) == jobs[1:]


def test_two_runs_on_one_store_do_each_job_once(store, tmp_path):
    jobs = [double(of=number(value=value, log=str(tmp_path / "log"), pause=0.2)) for value in range(5)]
    with ThreadPoolExecutor(2) as both:
        list(both.map(lambda _: run(jobs, store, workers=1), range(2)))
    assert sorted((tmp_path / "log").read_text().split()) == list("01234")
    assert not missing_jobs(jobs, store)


@pytest.fixture(scope="module")
def undisturbed(command, tiny, tmp_path_factory):
    out = tmp_path_factory.mktemp("undisturbed")
    assert command("sweep", "--params", tiny, "--out", out, *LIGHT).returncode == 0
    return (out / "results.csv").read_text()


def finished(cache):
    return {path: path.stat().st_mtime_ns for path in cache.glob("store-v1/done/*/job.json")}


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


def start(*arguments):
    line = [sys.executable, "-m", "instability", *map(str, arguments)]
    # A shell's background job ignores Ctrl-C, and would pass that on.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen(
        line, stderr=subprocess.PIPE, text=True, start_new_session=True, preexec_fn=listen
    )


@pytest.mark.slow
@pytest.mark.parametrize("how", ["kill", "ctrl-c"])
def test_a_stopped_run_resumes_and_ends_with_the_same_table(command, tiny, undisturbed, tmp_path, how):
    arguments = ["sweep", "--params", tiny, "--out", tmp_path, "--cache", tmp_path, *LIGHT]
    with start(*arguments) as process:
        wait_until(lambda: len(finished(tmp_path)) >= 6)
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill() if how == "kill" else os.killpg(process.pid, signal.SIGINT)
        errors = process.communicate(timeout=60)[1]
    wait_until(lambda: not any(c.is_running() and c.status() != psutil.STATUS_ZOMBIE for c in children))
    if how == "ctrl-c":
        assert (process.returncode, "Traceback" in errors, "Finished work is kept" in errors) == (
            130,
            False,
            True,
        )
    assert not (tmp_path / "results.csv").exists()
    kept = finished(tmp_path)
    assert command(*arguments, "--jobs", 2).returncode == 0
    assert (tmp_path / "results.csv").read_text() == undisturbed
    assert kept.items() < finished(tmp_path).items()


@pytest.mark.slow
def test_a_cluster_gives_the_local_table_even_if_a_worker_is_killed(tiny, undisturbed, tmp_path):
    from distributed import Client, LocalCluster

    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**settings, local_directory=tmp_path) as cluster, Client(cluster) as client:
        workers = client.run(os.getpid)
        arguments = ["--out", tmp_path, "--cache", tmp_path, "--scheduler", cluster.scheduler_address]
        with start("sweep", "--params", tiny, *arguments, *LIGHT) as process:
            wait_until(lambda: len(finished(tmp_path)) >= 6)
            wait_until(lambda: any(client.processing().values()))
            busiest = max(client.processing().items(), key=lambda item: len(item[1]))[0]
            os.kill(workers[busiest], signal.SIGKILL)
            assert not (tmp_path / "results.csv").exists()
            errors = process.communicate(timeout=180)[1]
    assert process.returncode == 0, errors
    assert (tmp_path / "results.csv").read_text() == undisturbed


@pytest.mark.slow
def test_a_cluster_worker_answers_its_scheduler_during_a_long_epoch(store, tmp_path):
    import dask
    from distributed import Client, LocalCluster

    # dask waits for at least five seconds, whatever its limit.
    job, limit = long_epoch(seconds=8), {"distributed.scheduler.worker-ttl": "2s"}
    settings = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        dask.config.set(limit),
        LocalCluster(**settings, local_directory=tmp_path) as cluster,
        Client(cluster) as client,
    ):
        before = client.run(os.getpid)
        run([job], store, scheduler=cluster.scheduler_address)
        assert client.run(os.getpid) == before
    assert store.artifact(job.key)["took"] >= 8
