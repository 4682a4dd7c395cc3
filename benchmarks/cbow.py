"""Our CBOW kernel against gensim, in speed and in quality: python benchmarks/cbow.py [PROFILE]

Both train on the profile's new text with its settings, and both times include reading the file of tokens.
"""

import sys

from gensim.models import KeyedVectors
from gensim.test.utils import datapath

import instability as ins
from harness import report_speedup, timed
from instability.models import cbow, word2vec
from instability.table import select
from instability_sections.words.protocol.corpus import TOKENS_FILE
from instability_sections.words.protocol.embeddings import WordJobs

SPEED_DIMS, QUALITY_DIM, SEEDS = (100, 400), 100, (0, 1, 2)
TRAINERS = {"gensim": {"cbow_trainer": "gensim"}, "own": {"cbow_trainer": "own"}, "keyed": {"draws": "keyed"}}


def speed(study):
    jobs = WordJobs(study.params)
    text, words = study.result(jobs.new_corpus), study.result(jobs.vocabulary)["words"]
    corpus = word2vec.Corpus.of(text.path(TOKENS_FILE), text["counts"], words)
    settings = study.params.starting_with("cbow_") | {"window": study.params.window}
    settings.pop("trainer", None)
    cbow.train_compiled_cbow(corpus, 1, 0, keyed=True, **settings | {"epochs": 1})  # compiles
    for dim in SPEED_DIMS:
        baseline, _ = timed(lambda dim=dim: word2vec.train_cbow(corpus, dim, 0, **settings))
        seconds, _ = timed(lambda dim=dim: cbow.train_compiled_cbow(corpus, dim, 0, keyed=True, **settings))
        report_speedup(f"Keyed CBOW at dimension {dim}, against gensim", baseline, seconds)


def quality(study):
    """Word similarity and test accuracy of the new embedding, each as the range over seeds."""
    similarities = {"wordsim353.tsv": [], "simlex999.txt": []}
    for seed in SEEDS:
        new, vectors = study.pair("cbow", QUALITY_DIM, seed=seed)[1], KeyedVectors(QUALITY_DIM)
        vectors.add_vectors(new.words, new.vectors)
        for pairs, found in similarities.items():
            found.append(vectors.evaluate_word_pairs(datapath(pairs))[1].statistic)
    rows = select(study.table("sentences"), algorithm="cbow", split="test", metric="quality_new")
    accuracies = rows.groupby("seed")["value"].mean()
    ranges = [f"{min(found):.3f} to {max(found):.3f}" for found in similarities.values()]
    return [*ranges, f"{accuracies.min():.1f} to {accuracies.max():.1f}"]


if __name__ == "__main__":
    profile = sys.argv[1] if len(sys.argv) > 1 else "quick"
    speed(ins.open_study(profile))
    grid = {"algorithms": "cbow", "dims": QUALITY_DIM, "tuning_dim": QUALITY_DIM, "bits": 32, "seeds": SEEDS}
    for name, changes in TRAINERS.items():
        print("|", " | ".join([name, *quality(ins.open_study(profile, **grid, **changes))]), "|", flush=True)
