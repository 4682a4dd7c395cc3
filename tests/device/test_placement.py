"""Where jobs run. The cards are pretended, and the jobs only say how long they would take."""

from concurrent.futures import Future
from functools import partial

import pytest

from instability import table
from instability.errors import InputError, JobError
from instability.jobs import parts, runner, workers
from instability.jobs.placement import place
from instability.jobs.runner import run
from instability.jobs.stages import in_order
from instability.jobs.store import Store
from instability_sections.contents import load_params
from instability_sections.study import WholeStudy
from toy_stages import both_sides, network, number

pytestmark = pytest.mark.usefixtures("in_process")
large, small = partial(network, seconds=1000), partial(network, seconds=1)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "cache")


def devices(store, *jobs):
    return [store.artifact(job.key).manifest["device"] for job in jobs]


def test_auto_sends_only_what_can_win_and_cuda_all_that_a_card_can_do(cards, tmp_path):
    cards(1)
    jobs = [large(name="a"), large(name="hardly faster there", on_card=800), small(name="b"), number(value=1)]
    for device, count in {"cpu": 0, "auto": 1, "cuda": 3}.items():
        run(jobs, Store(tmp_path / device), device, 2)
        assert devices(Store(tmp_path / device), *jobs) == ["cuda:0"] * count + ["cpu"] * (4 - count)


@pytest.mark.parametrize(("cores", "count", "expected"), [(2, 1, "cuda"), (16, 1, "cpu"), (16, 4, "cuda")])
def test_a_job_takes_a_core_unless_the_cards_beat_all_the_cores(cards, store, cores, count, expected):
    cards(count)
    job = large(name="about five times as fast on a card", on_card=200)
    run([job], store, "auto", cores)
    assert devices(store, job)[0].startswith(expected)


def test_auto_opens_no_card_for_small_work(cards, tiny_study, store):
    opened = cards(1)
    tiny_study(device="auto")
    run([small(name="a")], store, "auto", 2)
    assert not opened


def test_the_papers_networks_go_to_a_card_and_its_short_jobs_do_not(cards, store):
    cards(1)
    study = WholeStudy(load_params("paper"))
    jobs = in_order(each.job for each in study.plan("bert", "kge", "theory"))
    on_card, _ = place(jobs, store, workers.Workers(16, "auto", True), ())
    assert {job.stage.name for job in jobs if job.key in on_card} >= {"bert", "bert linear models"}
    assert all(job.cost.seconds > 40 for job in jobs if job.key in on_card)
    pairs = [job for job in jobs if job.stage.name in ("bert losses", "graph tasks")]
    assert pairs
    assert all(len({job.arguments[side].key in on_card for side in ("old", "new")}) == 1 for job in pairs)


def test_card_jobs_spread_over_the_cards_and_leave_the_other_workers_to_the_cpu(cards, monkeypatch):
    cards(2)
    monkeypatch.setattr(workers._LocalWorkers, "submit", lambda *arguments: Future())
    for is_shared, later in {
        True: ["cuda:0", "cuda:1", None, "cpu", None],
        False: [None] * 3 + ["cpu"] * 2,
    }.items():
        pool, places = workers.Workers(6, "auto", is_shared), []
        for on_card in (True, True, False, True, True, True, False, False):
            places.append(pool.free_place(on_card))
            if places[-1]:
                pool.submit(places[-1], print)
        assert places == ["cuda:0", "cuda:1", "cpu", *later]


def test_pairs_that_share_a_side_and_what_they_start_from_get_one_kind_of_device(cards, store):
    cards(1)
    starts = [small(name=f"start {side}") for side in range(3)]
    old, *others = (
        kind(name="side", start=start) for kind, start in zip((small, large, small), starts, strict=True)
    )
    run([both_sides(old=old, new=new) for new in others], store, "auto", 2)
    assert set(devices(store, old, *others)) == {"cuda:0"}
    assert len(set(devices(store, *starts))) == 1


@pytest.mark.parametrize(
    ("size", "first", "then", "count", "expected"),
    [
        (large, "cpu", "auto", 1, "cpu"),
        (large, "cpu", "cuda", 1, "cpu"),
        (small, "cuda", "auto", 1, "cuda"),
        (large, "cuda", "cpu", 1, "cpu"),
        (large, "cuda", "auto", 0, "cpu"),
    ],
)
def test_a_half_finished_pair_ends_on_one_kind_of_device(cards, store, size, first, then, count, expected):
    cards(1)
    old, new = size(name="old"), size(name="new")
    run([old], store, first, 2)
    cards(count)
    pair = both_sides(old=old, new=new)
    ran = run([pair], store, then, 2)
    assert store.artifact(pair.key)["devices"] == [expected] * 2
    assert (old in ran) == (first != expected) == any(store.root.glob(f"set-aside/{old.key}*/job.json"))


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_store_that_already_mixes_a_pair_is_mended_before_the_pair_is_used(cards, store, device):
    cards(1)
    old, new = large(name="old"), large(name="new")
    run([old], store, "cpu", 2), run([new], store, "cuda", 2)
    pair = both_sides(old=old, new=new)
    assert len(run([pair], store, device, 2)) == 2
    assert store.artifact(pair.key)["devices"] == [device] * 2


def test_a_finished_pair_serves_any_device(cards, store):
    cards(1)
    sides = {"old": large(name="old"), "new": large(name="new")}
    run([both_sides(**sides)], store, "cuda", 2)
    later = both_sides(**sides, use=1)
    assert run([later], store, "cpu", 2) == [later]


def test_a_side_that_another_run_makes_meanwhile_is_not_paired(cards, store, monkeypatch):
    cards(1)
    pair, drain = both_sides(old=large(name="old"), new=large(name="new")), runner._drain

    def overtaken(*arguments):
        monkeypatch.setattr(runner, "_drain", drain)
        run([pair.arguments["old"]], store, "cpu", 2)
        return drain(*arguments)

    monkeypatch.setattr(runner, "_drain", overtaken)
    with pytest.raises(JobError, match="another kind of device; run again"):
        run([pair], store, "auto", 2)
    run([pair], store, "auto", 2)
    assert store.artifact(pair.key)["devices"] == ["cuda"] * 2


def test_a_side_from_a_committed_part_keeps_its_partner_on_the_cpu(cards, store, tmp_path):
    cards(1)
    pair, elsewhere = both_sides(old=large(name="old"), new=large(name="new")), Store(tmp_path / "elsewhere")
    run([pair.arguments["old"]], elsewhere, "cpu", 2)
    parts.save(tmp_path / "parts" / "one", [pair.arguments["old"]], table.make_table([]), {}, elsewhere)
    parts.restore([pair], store, tmp_path / "parts")
    assert len(run([pair], store, "auto", 2)) == 2
    assert store.artifact(pair.key)["devices"] == ["cpu"] * 2


def test_work_that_goes_on_from_the_reference_run_stays_on_its_device(cards, store):
    cards(1)
    plan = WholeStudy(load_params("reference", {"retrained_seeds": [99]})).plan("retrained")
    targets, pool = [each.job for each in plan], workers.Workers(2, "auto", True)
    means = {job.key for job in in_order(targets) if job.stage.name == "token means"}
    assert means & place(in_order(targets), store, pool, ())[0]
    parts.restore(targets, store)  # they hold each old model's token statistics, and not the new one's
    assert place(runner.missing_jobs(targets, store), store, pool, ()) == (set(), [])


@pytest.mark.parametrize(
    ("fails", "tried", "expected"),
    [("once", ["cuda:0"] * 2, "cuda"), ("always", ["cuda:0"] * 2 + ["cpu"], "cpu")],
)
def test_under_auto_a_fault_of_the_card_fails_no_job(cards, store, tmp_path, capsys, fails, tried, expected):
    cards(1)
    new, apart = large(name="new", fails=fails, log=str(tmp_path / "log")), large(name="apart")
    pair = both_sides(old=large(name="old"), new=new)
    run([pair, apart], store, "auto", 2)
    assert (tmp_path / "log").read_text().split() == tried
    assert store.artifact(pair.key)["devices"] == [expected] * 2
    assert store.artifact(new.key)["resumed"] == (
        expected == "cuda"
    )  # never from the other kind's checkpoint
    assert devices(store, apart) == ["cuda:0"]
    assert "CUDA out of memory" in capsys.readouterr().err


def test_cuda_never_falls_back_and_a_faulty_input_is_tried_once(cards, store, tmp_path):
    cards(1)
    jobs = [large(name="a", fails=fails, log=str(tmp_path / fails)) for fails in ("always", "input")]
    with pytest.raises(JobError, match=r"(?s)2 of 2 jobs failed.*out of memory.*a faulty file"):
        run(jobs, store, "cuda", 2)
    assert [(tmp_path / name).read_text().split() for name in ("always", "input")] == [
        ["cuda:0"] * 2,
        ["cuda:0"],
    ]


def test_a_cluster_uses_its_cards_if_it_has_any(cards, tmp_path):
    from distributed import LocalCluster

    pair = both_sides(old=large(name="old"), new=large(name="new", fails="once", log=str(tmp_path / "log")))
    settings = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**settings, processes=False, protocol="tcp", local_directory=tmp_path) as cluster:
        for count, expected in ((1, "cuda"), (0, "cpu")):
            cards(count)
            store = Store(tmp_path / expected)
            run([pair], store, "auto", scheduler=cluster.scheduler_address)
            assert store.artifact(pair.key)["devices"] == [expected] * 2
        with pytest.raises(InputError, match="No worker of the cluster can use device 'cuda'"):
            run([pair], Store(tmp_path / "none"), "cuda", scheduler=cluster.scheduler_address)
