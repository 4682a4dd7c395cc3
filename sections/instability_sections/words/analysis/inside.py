"""What lies behind a row of the word experiment: its embeddings and its predictions."""

import shutil
from collections.abc import Mapping, Sequence
from textwrap import shorten
from typing import Any

import numpy as np
import pandas as pd

from instability.data.sources import Download
from instability.data.splits import HELD_OUT, TEST
from instability.embedding import Embedding
from instability.errors import InputError
from instability.jobs.parts import committed_keys
from instability.jobs.stages import Job, with_inputs_as
from instability.jobs.store import Artifact
from instability.study.study import Study
from instability_sections.words.params import WordParams
from instability_sections.words.protocol.embeddings import WordJobs, quantized_pair
from instability_sections.words.protocol.sentences import (
    SentenceJobs,
    summarize_task,
    task_jobs,
)


def one_of(value: Any, known: Sequence[Any], name: str, key: str = "") -> Any:
    if not isinstance(value, str | int | float | np.number) or value not in known:
        other = f" For another, open the study with {key}=[…]." if key else ""
        raise InputError(f"This study has no {name} {value!r}. It has: {', '.join(map(str, known))}.{other}")
    return known[known.index(value)]


def cell_of(
    study: Study[WordParams], algorithm: str, dim: int, bits: int, seed: int | None
) -> dict[str, Any]:
    params = study.params
    return {
        "algorithm": one_of(algorithm, params.algorithms, "algorithm", "algorithms"),
        "dim": one_of(dim, params.dims, "dimension", "dims"),
        "bits": one_of(bits, params.bits, "precision", "bits"),
        "seed": params.seeds[0] if seed is None else one_of(seed, params.seeds, "seed", "seeds"),
    }


def jobs_in(pair: Mapping[str, Any]) -> list[Job]:
    return [value for value in pair.values() if isinstance(value, Job)]


def matrices(study: Study[WordParams], pair: Mapping[str, Any], rows: slice) -> tuple[np.ndarray, np.ndarray]:
    return quantized_pair(with_inputs_as(pair, lambda job: study.store.artifact(job.key)), rows)


def pair(study: Study[WordParams], cell: dict[str, Any]) -> tuple[Embedding, Embedding]:
    jobs = WordJobs(study.params)
    study.run([jobs.vocabulary, *jobs_in(jobs.pair(**cell))])
    words = study.store.artifact(jobs.vocabulary.key)["words"]
    old, new = matrices(study, jobs.pair(**cell), slice(None))
    return Embedding(words, old), Embedding(list(words), new)


def answers_table(study: Study[WordParams], task: str, cell: dict[str, Any]) -> pd.DataFrame:
    jobs = SentenceJobs(WordJobs(study.params))
    loaded = jobs.tasks[one_of(task, list(jobs.tasks), "task", "tasks")]
    job = jobs.models(jobs.words.pair(**cell), cell["algorithm"], task, cell["seed"])
    study.run([job, summarize_task(task=loaded)])
    models, summary = study.result(job), study.result(summarize_task(task=loaded))
    if "old_valid" not in models:  # the first release stored the same models' test answers alone
        shutil.rmtree(models.folder)
        models = study.result(job)
    texts = _held_out_texts(study, loaded)
    classes, frames = np.array(summary["classes"], object), []
    for split, suffix in (("valid", "_valid"), ("test", "")):
        answers = {"label": summary[split], "old": models[f"old{suffix}"], "new": models[f"new{suffix}"]}
        frames.append(
            pd.DataFrame(
                {"split": split, "text": texts.get(split)} | {k: classes[v] for k, v in answers.items()}
            )
        )
    return pd.concat(frames, ignore_index=True)


def _held_out_texts(study: Study[WordParams], task: Job) -> dict[str, np.ndarray]:
    needs_network = any(isinstance(source, Download) and not source.is_at_hand() for source in task.sources)
    if needs_network and not study.store.artifact(task.key).is_intact():
        return {}
    loaded = study.result(task)
    return {
        name: np.array(loaded["texts"], object)[loaded["splits"] == split] for name, split in HELD_OUT.items()
    }


def first_flips(study: Study[WordParams]) -> tuple[pd.DataFrame | None, dict[str, Any]]:
    """Flipped sentences of the first task and algorithm in the cell with the most memory, and that cell's keys.

    The committed parts hold no task's text, so a run that only reads them has no sentences to show.
    """
    cells = study.plan("sentences")
    first = cells[0].keys
    cell = [c for c in cells if all(c.keys[key] == first[key] for key in ("task", "algorithm", "seed"))][-1]
    task = task_jobs(study.params, study.params.tasks)[first["task"]]
    needs_network = any(isinstance(source, Download) and not source.is_at_hand() for source in task.sources)
    if needs_network and not study.store.artifact(task.key).is_intact() and cell.job.key in committed_keys():
        return None, cell.keys
    return flipped_sentences(study.result(task), study.result(cell.job)), cell.keys


def flipped_sentences(task: Artifact, models: Artifact, most: int = 6) -> pd.DataFrame:
    """The first test sentences on which a cell's two models differ."""
    test, texts, classes = np.flatnonzero(task["splits"] == TEST), task["texts"], np.array(task["classes"])
    flipped = np.flatnonzero(models["old"] != models["new"])[:most]
    labels = {"Label": task["labels"][test], "Old model": models["old"], "New model": models["new"]}
    sentences = [shorten(texts[row], 240, placeholder=" …") for row in test[flipped]]
    return pd.DataFrame(
        {"Sentence": sentences} | {name: classes[values[flipped]] for name, values in labels.items()}
    )


def corpus_sizes(study: Study[WordParams]) -> dict[str, int]:
    """The counts of `words`, `old_tokens` and `new_tokens`."""
    return study.result(WordJobs(study.params).scale)["sizes"]
