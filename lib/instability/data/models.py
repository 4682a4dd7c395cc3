"""Pretrained encoders as sources: a local folder, or a name on the Hugging Face hub."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from instability.data.messages import refusing
from instability.data.sources import Folders, Source, UserFiles, combined_sha256, files_below
from instability.errors import InputError

# All of a hub model's files are fetched, less these: the same weights for other runtimes, what training left,
# and pages. A transformer's weights come as safetensors only, and code is never run.
UNUSED_FILES = (
    *("pytorch_model*", "*Transformer/pytorch_model*", "consolidated*", "*.pt", "*.pth", "*.pkl", "*.ckpt*"),
    *("*onnx*", "*openvino*", "*coreml*", "*.h5", "*.msgpack", "*.ot", "*.tflite", "*.gguf", "*ggml*"),
    *("checkpoint-*/*", "*training_args.bin", "*tfevents*", "*.py", "*.ipynb"),
    *(".*", "*.md", "*.pdf", "*.png", "*.jpg", "*.jpeg", "*.gif", "*.svg"),
)
_NOT_DENSE = {
    "SparseEncoder": "a sparse encoder, which weighs the words of its vocabulary",
    "CrossEncoder": "a cross-encoder, which scores pairs of texts",
    "MultiVectorEncoder": "a multi-vector encoder, which gives a vector for each token",
}
# The reference run's keys hold these names with no revision. In a study, they mean the weights that it used.
_STUDY_REVISIONS = {
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/all-MiniLM-L12-v2": "a50ef00143b4d5391434df20ae11632588ac25be",
}


@dataclass(frozen=True)
class HubModel(Source):
    """`owner/name`, or `owner/name@revision`. Only a revision pins the weights behind a job's key."""

    name: str
    default_revision: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "identity", f"hub {self.name}")

    def fetch(self) -> list[Path]:
        from huggingface_hub import snapshot_download

        repository, _, revision = self.name.partition("@")
        wanted = revision or self.default_revision
        try:
            return [Path(snapshot_download(repository, revision=wanted, ignore_patterns=list(UNUSED_FILES)))]
        except Exception as error:  # the hub's client raises many kinds
            raise InputError(
                f"Could not get the encoder {self.name} from the Hugging Face hub: {str(error).splitlines()[0]}\n"
                "To supply it by hand, download its files into a folder, and give that folder in place of the name."
            ) from None


class ModelFolder(UserFiles):
    """A model is its files' names as well as their content, and a link in it counts for what it leads to."""

    def __init__(self, folder: Path, folders: Folders, without: Sequence[str] = ()) -> None:
        self.folder = folder.resolve()
        names = (path.relative_to(self.folder).as_posix() for path in files_below(self.folder))
        self._names = [name for name in names if not any(fnmatchcase(name, skipped) for skipped in without)]
        if not self._names:
            raise InputError(f"The folder {folder} holds no files.")
        super().__init__([self.folder / name for name in self._names], folders)
        self.name = folder.name
        self.identity = combined_sha256([self.identity, json.dumps(self._names)])

    def fetch(self) -> list[Path]:
        if [(self.folder / name).resolve() for name in self._names] != super().fetch():
            raise InputError(f"A link in {self.name} changed during the run. Run again.")
        return [self.folder]


def model_settings(folder: Path, file: str = "config_sentence_transformers.json") -> dict[str, Any]:
    """What one of a model's JSON files says, without the seconds that it takes to import torch."""
    with refusing(f"{folder / file} is damaged", OSError, TypeError, ValueError):
        return dict(json.loads((folder / file).read_bytes())) if (folder / file).exists() else {}


def require_dense(folder: Path, name: str) -> None:
    """sentence-transformers would load any other kind too, and give the mean token of its trunk."""
    kind = "SentenceTransformer"
    if (folder / "modules.json").exists():
        kind = model_settings(folder).get("model_type", kind)
    elif _scores_pairs(model_settings(folder, "config.json")):
        kind = "CrossEncoder"
    if kind != "SentenceTransformer":
        raise InputError(
            f"{name} is {_NOT_DENSE.get(str(kind), f'a {kind} model')}. "
            "Give an encoder that makes one dense vector of a text, or a file of vectors."
        )


def _scores_pairs(config: dict[str, Any]) -> bool:
    """Older cross-encoders are plain classifiers: of one score, of entailment, or with the library's mark."""
    labels = config.get("id2label")
    return "ForSequenceClassification" in str(config.get("architectures")) and (
        (isinstance(labels, dict) and len(labels) == 1)
        or "entailment" in str(labels).lower()
        or not config.keys().isdisjoint({"sentence_transformers", "sbert_ce_default_activation_function"})
    )


def is_hub_name(name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*(@[\w./-]+)?", name))


def encoder_source(name: str, folders: Folders) -> Source:
    """Its `fetch` gives one path: the model's folder."""
    if folders.find(name).is_dir():
        return ModelFolder(folders.find(name), folders)
    if not is_hub_name(name):
        raise InputError(f"The encoder {name!r} is neither a folder nor a hub name of the form owner/name.")
    return HubModel(name, _STUDY_REVISIONS.get(name))
