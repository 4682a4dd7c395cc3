"""TransE against PyKEEN, which only this file needs: pip install pykeen==1.11.1"""

import logging
import subprocess
import sys
import warnings

import numpy as np

from harness import report_speedup, timed
from instability.data.sources import Folders
from instability_sections.kge.data import graph_sources, read_graph
from instability_sections.kge.models.draws import TripleDraws
from instability_sections.kge.models.links import rank_triples
from instability_sections.kge.models.transe import initial_model, train_epochs

DIM, RATE, BATCHES = 50, 0.001, 100


def load(name):
    graph = read_graph(name, graph_sources(name, Folders.of()), 0)
    return graph, np.r_[graph.train, graph.valid, graph.test]


def train_ours(graph, epochs, seed=0):
    model = initial_model(graph.entities, graph.relations, DIM, seed)
    draws = TripleDraws(graph.train, graph.entities, BATCHES)
    return train_epochs(model, (draws.plain(seed, epoch) for epoch in range(epochs)), RATE, 1).normalised()


def pykeen_trainer(graph, seed=0):
    """PyKEEN's model with the same settings, and a function that trains it."""
    import torch
    from pykeen.losses import MarginRankingLoss
    from pykeen.models import TransE
    from pykeen.training import SLCWATrainingLoop
    from pykeen.triples import CoreTriplesFactory

    torch.set_num_threads(1)
    triples = CoreTriplesFactory(torch.tensor(graph.train).long(), graph.entities, graph.relations)
    loss = MarginRankingLoss(margin=1, reduction="sum")
    model = TransE(
        triples_factory=triples, embedding_dim=DIM, scoring_fct_norm=1, loss=loss, random_seed=seed
    )
    optimizer = torch.optim.SGD(model.parameters(), RATE)
    loop = SLCWATrainingLoop(
        model=model, triples_factory=triples, optimizer=optimizer, automatic_memory_optimization=False
    )
    batch = -(-len(graph.train) // BATCHES)
    return model, lambda epochs: loop.train(
        triples, epochs, batch_size=batch, use_tqdm=False, pin_memory=False
    )


def pykeen_ranks(model, graph):
    """Filtered average ranks of the test triples, (2, n)."""
    import torch
    from pykeen.evaluation import RankBasedEvaluator

    evaluator = RankBasedEvaluator(clear_on_finalize=False)
    train, valid, test = (torch.tensor(split).long() for split in (graph.train, graph.valid, graph.test))
    # Of batches of 2, 8, 32 and 128, this was PyKEEN's fastest.
    evaluator.evaluate(model, test, batch_size=32, additional_filter_triples=[train, valid], use_tqdm=False)
    return np.array([np.concatenate(evaluator.ranks[side, "realistic"]) for side in ("head", "tail")])


def quality(epochs=100):
    graph, known = load("umls")
    ours = rank_triples(train_ours(graph, epochs), graph.test, known).filtered
    model, train = pykeen_trainer(graph)
    train(epochs)
    theirs = pykeen_ranks(model, graph)
    print(f"UMLS, filtered hits@10: ours {np.mean(ours <= 10):.1%}, PyKEEN {np.mean(theirs <= 10):.1%}")


def speed():
    import torch

    graph, known = load("fb15k-237")
    theirs, train = pykeen_trainer(graph)
    baseline, _ = timed(lambda: train(5))
    seconds, ours = timed(lambda: train_ours(graph, 5), repeats=2)
    report_speedup("A TransE epoch on FB15K-237, against PyKEEN", baseline / 5, seconds / 5)
    with torch.no_grad():
        next(theirs.entity_representations[0].parameters()).copy_(torch.tensor(ours.entities))
        next(theirs.relation_representations[0].parameters()).copy_(torch.tensor(ours.relations))
    seconds, found = timed(lambda: rank_triples(ours, graph.test, known).filtered, repeats=2)
    baseline, expected = timed(lambda: pykeen_ranks(theirs, graph))
    gaps = np.abs(found - expected)
    assert gaps.max() <= 3, "the ranks differ by more than rounding"
    print(f"Ranks equal to PyKEEN's: {np.mean(gaps == 0):.1%}; the largest difference is {gaps.max():g}")
    report_speedup("Ranking FB15K-237's test set, against PyKEEN", baseline, seconds)


def memory():
    graph, known = load("fb15k-237")
    rank_triples(initial_model(graph.entities, graph.relations, 400, 0), graph.test, known)
    with open("/proc/self/status") as status:  # noqa: PTH123
        peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    print(f"Peak memory of a process that ranks it at dimension 400: {peak / 1e6:.2f} GB")


if __name__ == "__main__":
    if sys.argv[1:] == ["memory"]:
        memory()
    else:
        logging.disable(logging.WARNING)
        warnings.simplefilter("ignore")
        speed()
        quality()
        subprocess.run([sys.executable, __file__, "memory"], check=True)
