"""Which cards count as there, and who opens them."""

import os
import subprocess
import sys

import pytest

import instability as ins
from instability.jobs import workers
from instability.machine import device as machine


def test_auto_takes_a_gpu_when_there_is_one(cards):
    for count, expected in ((0, "cpu"), (1, "cuda:0")):
        cards(count)
        assert machine.resolve_device("auto") == expected
    assert os.environ["CUBLAS_WORKSPACE_CONFIG"] == ":4096:8"
    with pytest.raises(ins.InputError, match="'cuda:1' is not there"):
        machine.resolve_device("cuda:1")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"old_driver": True}, "The driver is too old"),
        ({"too_old": ["cuda:0"]}, "no kernel image is available."),
    ],
)
def test_a_card_that_torch_cannot_use_means_the_cpu_and_one_note(cards, capsys, fault, cause):
    cards(1, **fault)
    assert machine.resolve_device("auto") == machine.resolve_device("auto") == "cpu"
    assert capsys.readouterr().err.count(cause) == 1
    with pytest.raises(ins.InputError, match=cause):
        machine.resolve_device("cuda")


def test_a_card_that_is_too_old_is_passed_over(cards):
    cards(3, too_old=["cuda:0"])
    assert list(machine.working_cards("auto")) == list(machine.working_cards("cuda")) == ["cuda:1", "cuda:2"]


def test_a_worker_opens_only_its_own_card(cards, tmp_path):
    opened = cards(3)
    assert workers.device_at("cuda:2", tmp_path) == "cuda:2"
    assert opened == ["cuda:2"]


def test_a_clusters_workers_on_one_machine_take_its_cards_in_turn(tmp_path):
    code = (
        "import pathlib, sys; from instability.jobs import workers; from instability.machine import device; "
        "sys.modules['torch'] = sys; device._card_count, device._fault_of = lambda: (2, ''), lambda card: ''; "
        "print(*{workers.device_at('cuda', pathlib.Path(sys.argv[1])) for _ in range(2)}, flush=True); input()"
    )
    living = []

    def start():
        line = [sys.executable, "-c", code, tmp_path]
        living.append(subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        return living[-1].stdout.readline().strip()

    try:
        assert [start(), start()] == ["cuda:0", "cuda:1"]
        living.pop(0).communicate("\n")
        assert start() == "cuda:0"  # it replaces the worker that ended
    finally:
        for process in living:
            process.communicate("\n")
