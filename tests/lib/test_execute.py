import os

import nbformat
import pytest

from instability.errors import InputError
from running import run_notebooks

pytestmark = pytest.mark.slow


def notebooks(folder, **sources):
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python", "language": "python"}}
    for name, source in sources.items():
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)], metadata=metadata)
        nbformat.write(notebook, folder / f"{name}.ipynb")
    return {folder / f"{name}.ipynb": folder / f"{name}.out.ipynb" for name in sources}


def test_a_notebook_sees_its_parameters_and_nothing_of_the_last_one(tmp_path):
    targets = notebooks(
        tmp_path, first="left = 1", second="print(profile, 'left' in dir(), 'left = 1' in In)"
    )
    run_notebooks(targets, {"profile": "1"}, kernels=1)
    assert nbformat.read(tmp_path / "second.out.ipynb", 4).cells[-1].outputs[0].text == "1 False False\n"


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("1 / 0", "faulty.ipynb failed:\nZeroDivisionError"),
        ("os._exit(1)", "faulty.ipynb failed: Kernel died"),
    ],
)
def test_a_failure_is_named_and_ends_the_other_kernel(tmp_path, fault, message):
    start = f"import os, pathlib, time\nmark = pathlib.Path({str(tmp_path / 'pid')!r})\n"
    targets = notebooks(
        tmp_path,
        endless=start + "mark.write_text(str(os.getpid()))\ntime.sleep(3600)",
        faulty=start + f"while not (mark.exists() and mark.read_text()): time.sleep(0.05)\n{fault}",
    )
    with pytest.raises(InputError, match=message):
        run_notebooks(targets, {}, kernels=2)
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)
