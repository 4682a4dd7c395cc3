"""The old text and the new, as tokens, and the vocabulary that they share."""

from instability.data.corpora import write_tokens
from instability.data.sources import Source
from instability.errors import InputError
from instability.jobs.stages import Cost, Job, Output, Work, stage
from instability.jobs.store import Artifact
from instability_sections.words.data.corpus import corpus_lines, rough_token_count

TOKENS_FILE = "tokens.txt"


def text_cost(tokens: float) -> Cost:
    return Cost(tokens * 5e-7, tokens * 5, tokens)


def corpus_cost(job: Job) -> Cost:
    start, stop = job.arguments["places"]
    return text_cost(rough_token_count(job.arguments["text"]) * (stop - start))


@stage("corpus", version=1, cost=corpus_cost)
def prepare_corpus(
    work: Work, text: Source, places: tuple[float, float], seed: int, lowercase: bool
) -> Output:
    counts = write_tokens(corpus_lines(text), work.folder / TOKENS_FILE, places, seed, lowercase)
    if not counts:
        raise InputError(f"{text.name} holds no text in the share that was asked for")
    return {"counts": counts}


@stage("vocabulary", version=1)
def choose_vocabulary(work: Work, old: Artifact, new: Artifact, size: int, min_count: int) -> Output:
    """The words that both corpora hold often enough, most frequent in the old one first."""
    old_counts, new_counts = old["counts"], new["counts"]
    shared = [word for word, count in old_counts.items() if min(count, new_counts.get(word, 0)) >= min_count]
    words = sorted(shared, key=lambda word: (-old_counts[word], word))[:size]
    if len(words) < 2:
        raise InputError(f"the corpora share {len(words)} words that occur {min_count} times; use more text")
    sizes = {
        "words": len(words),
        "old_tokens": sum(old_counts.values()),
        "new_tokens": sum(new_counts.values()),
    }
    return {"words": words, "sizes": sizes}


@stage("scale", version=1)
def record_scale(work: Work, vocabulary: Artifact) -> Output:
    """The sizes alone, which captions need, apart from the words."""
    return {"sizes": vocabulary["sizes"]}
