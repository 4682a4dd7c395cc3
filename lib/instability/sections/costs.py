"""Rough costs of every stage on one core. They order the work and say how long it takes, and change no result."""

from collections import Counter
from dataclasses import dataclass

from instability.analysis.senteval import rough_seconds
from instability.data.class_counts import scaled_labels
from instability.data.corpora import rough_token_count
from instability.data.sources import UserFiles
from instability.pipeline.jobs import Job

_BYTES_A_TOKEN, _USUAL_SENTENCES, _PHRASES, _CONLL_SENTENCES, _ENCODER_WIDTH = 5, 9000, 67_349, 14_041, 384
_PIECES_A_TASK, _PUBLISHED_PIECES = 3e5, 30_522
# Triples and entities, by the name of a graph's first file.
_GRAPH_SIZES = {"fb15k-237/FB15k-237.tar.gz": (272e3, 14.5e3), "fb15k/train.txt": (483e3, 15e3)}


@dataclass(frozen=True)
class Cost:
    seconds: float = 0.1
    disk_bytes: float = 2e4


def cost_of(job: Job) -> Cost:
    return _words(job) or _downstream(job) or _graphs(job) or _transformers(job) or _labels(job) or Cost()


def _words(job: Job) -> Cost | None:
    given = job.arguments
    match job.stage.name:
        case "corpus" | "joined corpus" | "dated corpus":
            return Cost(_tokens(job) * 5e-7, _tokens(job) * _BYTES_A_TOKEN)
        case "cooccurrence":
            return Cost(_tokens(job) * 3e-7, _word_pairs(job, 0) * 8)
        case "embedding":
            algorithm, dim, settings = given["algorithm"], given["dim"], given["settings"]
            if algorithm in ("glove", "mc"):
                an_entry = 6e-8 + dim * 1.8e-9 if algorithm == "glove" else 2e-8 + dim * 5e-10
                an_epoch = _word_pairs(given["text"], settings["floor"]) * an_entry
            elif settings.get("trainer") == "own":
                an_epoch = _tokens(job) * (2e-7 + dim * 1.3e-9)
            else:
                an_epoch = (
                    _tokens(job)
                    * (8e-7 + dim * 3.5e-9)
                    * (1 if algorithm == "cbow" else settings["window"] / 2)
                )
            matrices = 2 if algorithm == "cbow" else 1
            return Cost(
                an_epoch * settings["epochs"], 4 * matrices * given["vocabulary"].arguments["size"] * dim
            )
        case "rotation":
            return Cost(cost_of(given["old"]).disk_bytes * 1e-8, 8 * job.settings["dim"] ** 2)
        case "clip":
            return Cost(cost_of(given["embedding"]).disk_bytes * 2e-9)
        case "anchors":
            return Cost(
                given["words"] * job.settings["dim"] ** 2 * 2e-10, 16 * given["words"] * job.settings["dim"]
            )
        case "measures":
            dim, width = given["pair"]["old"].settings["dim"], given["anchors"].settings["dim"]
            return Cost(given["words"] * (2e-5 + dim * (given["queries"] + 2 * width + 2 * dim) * 1e-10), 5e4)
        case "theory labels":
            return Cost(given["words"] ** 3 * 4e-10, 8 * given["words"] * (given["words"] + given["draws"]))
        case "theory check":
            return Cost(given["prepared"].arguments["words"] ** 3 * 2e-10)
        case "cloze" | "dated cloze":
            return Cost(0.3, 48 * given["most"])
        case "reports":
            return Cost(sum(old.settings["dim"] for old, _ in given["pairs"]) * 0.02)
    return None


def _tokens(job: Job) -> float:
    """The length of the text that a job makes or reads."""
    if job.stage.name in ("corpus", "dated corpus"):
        start, stop = job.arguments["places"]
        return rough_token_count(job.arguments["text"]) * (stop - start)
    texts = job.arguments.get("parts") or [job.arguments.get("text") or job.arguments["corpus"]]
    return sum(map(_tokens, texts))


def _word_pairs(counts: Job, floor: float) -> float:
    """The word pairs whose weighted count reaches `floor`."""
    return min(45 * _tokens(counts) ** 0.78, counts.arguments["vocabulary"].arguments["size"] ** 2 / 2) / (
        1 + 6 * floor
    )


def _downstream(job: Job) -> Cost | None:
    given, dim = job.arguments, job.settings.get("dim", _ENCODER_WIDTH)
    dim = given["pair"]["old"].settings["dim"] if "pair" in given else dim
    match job.stage.name:
        case "task" | "task tokens" | "task pieces" | "entity tokens":
            return Cost(0.6, 2e6)
        case "linear rate" | "encoder linear rate" | "retrained linear rate":
            search = given["search"]
            return Cost(
                len(search["rates"]) * search["search_runs"] * _linear(given["task"], search["epochs"], dim)
            )
        case "linear models" | "encoder linear models" | "retrained linear models":
            return Cost(2 * _linear(given["task"], given["epochs"], dim))
        case "flip sources":
            matrices = 5 * len(given["pairs"]["text"])
            a_solution = _sentences(given["task"]) * dim * (dim + 200) * 2e-10 * len(given["logistic_c"])
            return Cost(
                matrices * (2 * _linear(given["task"], given["training"]["epochs"], dim) + a_solution)
            )
        case "remedy":
            tasks = [
                (task, given["training"][name]) for name, each in given["tasks"].items() for task in each
            ]
            return Cost(sum(_linear(task, training["epochs"], dim) for task, training in tasks))
        case "tagger trial" | "taggers":
            settings, sentences = given["settings"], given["task"].arguments["sentences"] or _CONLL_SENTENCES
            weights = dim * dim + 8 * settings["hidden"] * (dim + settings["hidden"]) * settings["layers"]
            models = (1 + ("pair" in given)) * (1 + settings["crf"])
            return Cost(models * settings["epochs"] * sentences * (1e-4 + weights * 2e-9))
        case "classifier trial" | "classifiers":
            settings, models = given["settings"], 1 + ("pair" in given)
            a_sentence = 1.2e-4 + dim * 3e-6 if settings["kind"] == "cnn" else 3e-5 + dim * 6e-7
            return Cost(
                models
                * settings["epochs"]
                * (settings["most_sentences"] or _sentences(given["task"]))
                * a_sentence
            )
    return None


def _sentences(task: Job) -> int:
    if task.stage.name != "task":
        return _sentences(task.arguments["task"])
    return _PHRASES if task.sources[0].name.startswith("sst/") else _USUAL_SENTENCES


def _linear(task: Job, epochs: int, dim: int) -> float:
    return (epochs + 15) * (3e-4 + dim * 4e-6) * _sentences(task) / _USUAL_SENTENCES


def _graphs(job: Job) -> Cost | None:
    if job.stage.name not in ("transe", "graph tasks"):
        return None
    given, dim, sources = job.arguments, job.settings["dim"], job.arguments["graph"].sources
    files = [file for source in sources if isinstance(source, UserFiles) for file in source.files]
    triples = sum(file.stat().st_size for file in files) / 50 or 6e3
    triples, entities = _GRAPH_SIZES.get(sources[0].name, (triples, triples / 30))
    a_ranking = entities * (dim + 10) * 1e-10
    if job.stage.name == "graph tasks":
        return Cost(0.05 + 2 * a_ranking * triples / 10)
    a_check = a_ranking * (given["check_triples"] or triples / 10)
    an_epoch = triples * (1e-7 + dim * 1e-9) + a_check / given["settings"]["check_every"]
    return Cost(given["settings"]["epochs"] * an_epoch, 4 * entities * dim)


def _transformers(job: Job) -> Cost | None:
    given = job.arguments
    match job.stage.name:
        case "wordpieces" | "piece ids":
            return Cost(_tokens(job) * 6e-7, _tokens(job) * 3)
        case "bert" | "settled bert":
            settings, dim = given["settings"], given["dim"]
            pieces = given["text"].arguments["pieces"].arguments.get("size", _PUBLISHED_PIECES)
            seen = given["steps"] * settings["batch"] * settings["length"] * (given.get("rounds", 1) + 1) / 2
            return Cost(3.5 * _forward(job, seen) + 1, 4 * dim * (pieces + 12 * dim * settings["layers"]))
        case "bert linear rate" | "bert linear models" | "bert baselines":
            return Cost(_forward(next(i for i in job.inputs if i.stage.name == "bert"), _PIECES_A_TASK))
        case "layer choice" | "token statistics" | "token means":
            return {"layer choice": Cost(120), "token statistics": Cost(15)}.get(
                job.stage.name, Cost(240, 3e8)
            )
        case "search vectors":
            return Cost(400, 2e7)
        case "search sizes" | "search reports":
            return Cost(25 if given["old"].stage.name == "search vectors" else 4, 1e5)
        case "sentence vectors":
            return Cost(70, 1.6e7)
    return None


def _forward(bert: Job, pieces: float) -> float:
    dim = bert.arguments["dim"]
    return pieces * bert.arguments["settings"]["layers"] * (1e-6 + dim * 2e-8 + dim * dim * 5e-10)


def _labels(job: Job) -> Cost | None:
    given = job.arguments
    match job.stage.name:
        case "label density":
            return Cost(given["shape"][0] ** 2 * max(given["shape"]) * 9e-11, 25 * given["shape"][0])
        case "label factors":
            (rows, columns), rank = given["shape"], given["rank"]
            sentences = len(scaled_labels(given["task"], given["scale"])[0])
            return Cost((given["steps"] + 1) * rows * columns * (5e-9 + rank * 5e-11), 4 * sentences * rank)
        case "label classifier":
            sentences = len(scaled_labels(given["task"], given["scale"])[0])
            return Cost(rough_seconds(given["task"], sentences, given["dim"], given["folds"]))
        case "sentence means":
            return Cost(0.5, 4 * _USUAL_SENTENCES * job.settings["dim"])
        case "cut classifiers":
            ranks = (*given["ranks"], _ENCODER_WIDTH)
            return Cost(
                sum(rough_seconds(given["task"], _USUAL_SENTENCES, rank, given["folds"]) for rank in ranks)
            )
    return None


def duration(seconds: float) -> str:
    if seconds >= 7200:
        return f"{seconds / 3600:,.0f} h"
    return f"{seconds / 60:.0f} min" if seconds >= 120 else f"{seconds:.0f} s"


def wall_seconds(jobs: list[Job], workers: int) -> float:
    seconds = [cost_of(job).seconds for job in jobs] or [0]
    return max(sum(seconds) / workers, max(seconds))


def describe_work(jobs: list[Job], workers: int | None) -> str:
    """One line: the costliest stages among `jobs`, and the time. `workers` is None on a cluster."""
    counts, seconds = Counter(job.stage.name for job in jobs), dict[str, float]()
    for job in jobs:
        seconds[job.stage.name] = seconds.get(job.stage.name, 0) + cost_of(job).seconds
    named = sorted(seconds, key=lambda name: -seconds[name])[:3]
    listed = [f"{counts[name]:,} × {name}" for name in named]
    if rest := len(jobs) - sum(counts[name] for name in named):
        listed.append(f"{rest:,} × other")
    where = "of CPU time" if workers is None else f"with {workers} worker{'s' * (workers > 1)}"
    time = duration(3 + wall_seconds(jobs, workers or 1))  # a worker takes a few seconds to start
    return f"Training what the cache lacks ({', '.join(listed)}): about {time} {where}."
