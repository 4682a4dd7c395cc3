"""Word similarity of each algorithm on the same text: python benchmarks/similarity.py [PROFILE]"""

import sys

from gensim.models import KeyedVectors
from gensim.test.utils import datapath

from instability_sections.contents import load_params
from instability_sections.study import WholeStudy
from instability_sections.words.protocol.embeddings import WordJobs

DIM = 100

if __name__ == "__main__":
    study = WholeStudy(load_params(*sys.argv[1:2]))
    jobs = WordJobs(study.params)
    embeddings = {name: jobs.old(name, DIM, study.params.seeds[0]) for name in study.params.algorithms}
    study.run(embeddings.values())
    for name, job in embeddings.items():
        vectors = KeyedVectors(DIM)
        vectors.add_vectors(study.result(jobs.vocabulary)["words"], study.result(job)["vectors"])
        scores = [
            vectors.evaluate_word_pairs(datapath(pairs)) for pairs in ("wordsim353.tsv", "simlex999.txt")
        ]
        cells = " | ".join(
            f"{spearman.statistic:.2f} ({100 - unknown:.0f}% of pairs)" for _, spearman, unknown in scores
        )
        print(f"| {study.params.name} | {name} | {cells} |")
