"""Cuts results/sample/pair.npz from the reference profile: one small pair, and a sentiment model on each side.

    python results/sample.py [--data DIR] [--cache DIR] [--jobs N]

It trains the pair if the cache lacks it. Run it again whenever the profile's corpus or CBOW settings change.
"""

import argparse
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

import instability as ins
from instability.data.tokens import tokenize
from instability.plot.names import name_of
from instability_sections.contents import load_params
from instability_sections.study import WholeStudy
from instability_sections.words.data.sample import Sample, sample_folder, sample_sentences
from instability_sections.words.protocol.embeddings import WordJobs
from instability_sections.words.protocol.sentences import task_jobs

ALGORITHM, DIM, SEED, TASK = "cbow", 50, 0, "sst2"
MOST_WORDS = 12_000
PENALTIES = (0.01, 0.1, 1, 10, 100)


def cut_pair(study, texts):
    """The most frequent of the words that `texts` use."""
    jobs, used = WordJobs(study.params), {token for text in texts for token in tokenize(text, True)}
    words = study.result(jobs.vocabulary)["words"]
    rows = [row for row, word in enumerate(words) if word in used][:MOST_WORDS]
    old, new = (
        # Rounded as the file will round them, so that the classifiers fit what is stored.
        study.result(side(ALGORITHM, DIM, SEED))["vectors"][rows].astype(np.float16).astype(np.float64)
        for side in (jobs.old, jobs.new)
    )
    about = {
        "embedding": f"{name_of(ALGORITHM)} on {study.params.corpus_label}",
        "task": name_of(TASK),
        "credit": "Trained on text by Wikipedia's contributors, CC BY-SA",
    }
    return Sample([words[row] for row in rows], old, new, {}, about)


def with_classifiers(sample, task, precisions):
    """Logistic regression, with the penalty that suits the old, full-precision side on validation sentences."""
    labels, train, valid, test = task["labels"], *(task["splits"] == split for split in range(3))

    def fit(features, penalty):
        return LogisticRegression(C=1 / penalty, max_iter=2000, tol=1e-6).fit(features[train], labels[train])

    full = sample.features(sample.old, task["texts"])
    penalty = max(PENALTIES, key=lambda penalty: fit(full, penalty).score(full[valid], labels[valid]))
    aligned, classifiers = ins.align(sample.new, to=sample.old), {}
    for bits in precisions:
        clip = ins.best_clip(sample.old, bits)
        sides = [sample.features(ins.quantize(x, bits, clip), task["texts"]) for x in (sample.old, aligned)]
        models = [fit(features, penalty) for features in sides]
        classifiers[bits] = np.array([[*model.coef_[0], *model.intercept_] for model in models])
        old, new = (model.predict(features[test]) for model, features in zip(models, sides, strict=True))
        print(f"{bits:2} bits: accuracy {np.mean(new == labels[test]):.1%}, flips {np.mean(old != new):.1%}")
    return replace(sample, classifiers=classifiers)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for option in ("--data", "--cache", "--jobs"):
        parser.add_argument(option, default=argparse.SUPPRESS)
    study = WholeStudy(load_params("reference", vars(parser.parse_args())))
    task = study.result(task_jobs(study.params, [TASK])[TASK])
    pair = cut_pair(study, [*task["texts"], *sample_sentences()["text"]])
    with_classifiers(pair, task, study.params.bits).save(sample_folder() / "pair.npz")
