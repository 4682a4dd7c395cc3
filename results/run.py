"""Runs the reference profile a part at a time, and saves each finished part under results/reference.

With --next it runs results/next/reference.yml and saves beside that file, so that the stored run stays whole
until its successor is.
"""

import argparse
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from instability import table
from instability.errors import InputError
from instability.jobs import parts, runner
from instability.jobs.stages import in_order
from instability.jobs.store import Store
from instability.machine.layout import project_root
from instability.study.contents import Measurement, no_rows
from instability.study.fields import RunParams
from instability.study.study import rows_of
from instability_sections.contents import load_params
from instability_sections.study import WholeStudy
from instability_sections.words.protocol.embeddings import WordJobs


def planned_parts(study):
    planned = defaultdict(list)
    for experiment in study.contents.experiments_of(study.contents.chapters):
        # A width's seeds share its settled start, which is not stored.
        by = ("dim",) if experiment == "bert" else ("algorithm", "seed")
        for each in study.plan(experiment):
            labels = [each.keys[key] for key in by if key in each.keys]
            name = "-".join(dict.fromkeys(map(str, [study.contents.part_of(experiment), *labels])))
            planned[name].append(each)
    for name, plan in planned.items():
        if name.startswith("words") and "majority" not in name:
            plan.append(Measurement(WordJobs(study.params).scale, rows=no_rows))
    return planned


def table_of(study, plan, store):
    """To eight digits, which keeps the repository small. The jobs' results hold them all."""
    rows = table.make_table(rows_of(plan, store), source=study.params.name)
    return rows.assign(value=[float(f"{value:.8g}") for value in rows["value"]])


def code_version():
    """The commit, marked if anything but the parts has changed: saving one part must not mark the next."""

    def git(*arguments):
        return subprocess.run(
            ["git", *arguments], cwd=project_root(), capture_output=True, text=True
        ).stdout.strip()

    changed = git("diff", "--name-only", "HEAD", "--", ".", ":!results/reference", ":!results/next/*/*")
    return git("describe", "--always") + ("-dirty" if changed else "")


def record(study, plan):
    jobs = in_order(each.job for each in plan)
    manifests = [
        study.store.artifact(job.key).manifest
        for job in jobs
        if study.store.artifact(job.key).folder.exists()
    ]
    return {
        "code": code_version(),
        "packages": {
            name: version for manifest in manifests for name, version in manifest["packages"].items()
        },
        "cpu_seconds_with_shared_inputs": round(sum(manifest["cpu_seconds"] for manifest in manifests)),
        "data": {source.name: source.identity for job in jobs for source in job.sources},
        "params": study.params.model_dump(mode="json", exclude=set(RunParams.model_fields)),
    }


def make(study, part, plan):
    """A part also keeps the searches for its learning rates, so that the next one need not repeat them."""
    jobs = [each.job for each in plan]
    parts.restore(jobs, study.store, part.parent)
    study.run(jobs)
    searches = [
        job
        for job in in_order(jobs)
        if job.stage.name.endswith("rate") and study.store.artifact(job.key).is_intact()
    ]
    parts.save(part, jobs + searches, table_of(study, plan, study.store), record(study, plan), study.store)


def check(study, part, plan):
    """Recomputes a part in an empty store, and prints how far each metric is from the committed one."""
    with tempfile.TemporaryDirectory(dir=study.store.cache) as folder:
        empty = Store(Path(folder))
        runner.run([each.job for each in plan], empty, study.params.device, study.params.jobs)
        fresh = table_of(study, plan, empty)
    both = table.read_csv(part / "table.csv").merge(fresh, "outer", on=table.KEYS)
    gaps = (both["value_x"] - both["value_y"]).abs().fillna(float("inf"))
    print(f"{part.name}: {(gaps == 0).sum()} of {len(gaps)} values are identical. The largest differences:")
    print(gaps.groupby(both["metric"]).max().to_string())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "prefixes", nargs="*", default=[""], help="run the parts whose names start with these"
    )
    parser.add_argument("--list", action="store_true", help="only say which parts are committed")
    parser.add_argument("--check", action="store_true", help="recompute committed parts, and compare")
    parser.add_argument("--next", action="store_true", help="work on results/next")
    for key in ("data", "cache", "jobs"):
        parser.add_argument(f"--{key}", help="as for `instability sweep`")
    options = parser.parse_args()
    folder = parts.parts_folder().with_name("next") if options.next else parts.parts_folder()
    given = {key: value for key in ("data", "cache", "jobs") if (value := getattr(options, key))}
    study = WholeStudy(load_params(folder / "reference.yml" if options.next else "reference", given))
    planned = planned_parts(study)
    saved = {part.name for part in parts.committed(folder)}
    keys = parts.committed_keys(folder) | parts.committed_keys()
    for name in dict.fromkeys(
        name for prefix in options.prefixes for name in planned if name.startswith(prefix)
    ):
        plan = planned[name]
        is_done = {each.job.key for each in plan} <= keys
        print(
            f"{name}: {'committed' if is_done else 'out of date' if name in saved else 'not committed'}",
            flush=True,
        )
        if options.check and name in saved:
            check(study, folder / name, plan)
        elif not (is_done or options.list or options.check):
            make(study, folder / name, plan)


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(f"Error: {error}")
