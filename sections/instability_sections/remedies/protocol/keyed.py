"""Keyed against plain draws, as the change grows: the remedies' first release, against itself with less text."""

from collections.abc import Iterator

from instability.study.contents import Measurement, grid
from instability_sections.kge.protocol import GraphJobs
from instability_sections.remedies.params import KeyedParams, RemedyParams
from instability_sections.remedies.protocol.releases import settled, snapshot_sources
from instability_sections.words.protocol.embeddings import WordJobs, paired
from instability_sections.words.protocol.sentences import SentenceJobs


def _measurements(
    params: RemedyParams, algorithm: str, seed: int, variant: str, setting: float
) -> Iterator[Measurement]:
    dim = params.remedy_dim
    keys = {"section": "keyed", "algorithm": algorithm, "seed": seed, "dim": dim}
    keys |= {"variant": variant, "setting": setting}
    if algorithm == "transe":
        # Both kinds of draws use the rate that was chosen for plain ones.
        changed = params.model_copy(update={"kge_draws": variant, "kge_fraction": 1 - setting})
        for bits in params.remedy_precisions:
            job = GraphJobs(changed).tasks(dim, bits, seed, GraphJobs(params).rate)
            yield Measurement(job, keys | {"bits": bits})
        return
    words, sentences = WordJobs(params.model_copy(update={"draws": variant})), SentenceJobs(WordJobs(params))
    text, whole = snapshot_sources(params)[0]
    old, new = (
        words.embedding(words.corpus(text, 0, whole * share), algorithm, dim, seed)
        for share in (1 - setting, 1)
    )
    for cell in grid(bits=params.remedy_precisions, task=tuple(sentences.tasks)):
        job = sentences.linear(paired(old, new, cell["bits"]), algorithm, cell["task"], seed)
        yield Measurement(job, keys | cell)


def plan(params: KeyedParams) -> list[Measurement]:
    cells = grid(
        algorithm=params.keyed_algorithms,
        seed=params.remedy_seeds,
        variant=("plain", "keyed"),
        setting=params.keyed_changes,
    )
    return [measurement for cell in cells for measurement in _measurements(settled(params), **cell)]
