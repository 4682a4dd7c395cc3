"""`make gpu`, rehearsed on torch's CPU device."""

import os
import subprocess
import sys

import pytest

from places import ROOT

NOT_ON_A_TORCH_IMAGE = (
    "gensim jupyter_client IPython papermill pydantic loky platformdirs nervaluate torchcrf smart_open "
    "sentence_transformers pooch"
)
FAULTY_ROWS = """
import os, sys
import numpy as np
import gpu

def raises(device, size): raise RuntimeError("on purpose")
def crashes(device, size): os._exit(1)
def differs(device, size): return np.array([device is None])
def unsteady(device, size): return np.random.default_rng().random(1)
def sound(device, size): return np.ones(1)

if __name__ == "__main__":
    checks = {f.__name__: (f, 0, 0, 0) for f in (raises, crashes, differs)}
    sys.exit(gpu.main(checks | {"unsteady": (unsteady, 0, 0, 1), "sound": (sound, 0, 0, 0)}))
"""


def rehearse(script, path, *options):
    """The exit status, the table's head and each row's verdict."""
    line, environment = (
        [sys.executable, script, "--device", "cpu", *options],
        os.environ | {"PYTHONPATH": str(path)},
    )
    done = subprocess.run(line, env=environment, capture_output=True, text=True, check=False)
    assert done.stdout, done.stderr
    head, _, *rows = done.stdout.splitlines()
    return done.returncode, head, [row.split("|")[-2].strip() for row in rows]


@pytest.mark.slow
def test_it_runs_on_a_bare_torch_image_and_names_what_that_lacks(tmp_path):
    hiding = f"import sys; sys.modules.update(dict.fromkeys({NOT_ON_A_TORCH_IMAGE.split()}))"
    (tmp_path / "sitecustomize.py").write_text(hiding)
    status, _, verdicts = rehearse(ROOT / "benchmarks" / "gpu.py", tmp_path, "--size", "0.01", "--jobs", "1")
    assert (status, verdicts.count("ok")) == (0, 11), verdicts
    assert sum(verdict.startswith("not run: it needs") for verdict in verdicts) == 2


def test_it_compares_with_all_cores_and_goes_on_past_a_failed_row(tmp_path):
    (tmp_path / "faulty.py").write_text(FAULTY_ROWS)
    status, head, verdicts = rehearse(tmp_path / "faulty.py", ROOT / "benchmarks", "--jobs", "2")
    assert "on 2 cores" in head
    assert (status, [verdict.partition(":")[0] for verdict in verdicts]) == (1, ["FAILED"] * 4 + ["ok"])
    assert "on purpose" in verdicts[0]
