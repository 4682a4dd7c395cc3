import re
import runpy

from places import ROOT


def test_the_guides_report_is_what_its_command_prints_for_its_files(command, tmp_path):
    guide = (ROOT / "book" / "guide" / "embeddings.md").read_text(encoding="utf-8")
    worked = guide.partition("## A report, line by line")[2].partition("\n## ")[0]
    script = re.search(r"^python (\S+)", worked, re.MULTILINE)[1]
    line = re.search(r"^instability (.*)", worked, re.MULTILINE)[1]
    runpy.run_path(ROOT / script)["main"](tmp_path / "example")
    done = command(*line.split(), cwd=tmp_path / "example")
    assert done.returncode == 1, done.stderr
    shown = "".join(re.findall(r"```text\n(.*?)```", worked, re.DOTALL))
    # The last digits may differ between processors.
    assert (
        re.sub(r"(?<=\.\d{2})\d+", "", done.stdout).split() == re.sub(r"(?<=\.\d{2})\d+", "", shown).split()
    )
