"""One tokenizer for corpora and tasks, so that a task's words are the embedding's."""

import re

_PUNCTUATION = r"!-/:-@\[-`{-~\u00a1-\u00bf\u2000-\u200b\u200e-\u206f\u3000-\u303f"
# Clitics are split as the Penn Treebank splits them, because SST comes that way. A word is defined by
# what it lacks, since \w would cut words at their combining marks.
_TOKEN = re.compile(rf"n't\b|[^\s{_PUNCTUATION}]+|'(?:s|re|ve|ll|d|m)\b|\S")


def tokenize(text: str, lowercase: bool) -> list[str]:
    text = text.lower() if lowercase else text
    return _TOKEN.findall(text.replace("’", "'").replace("\ufeff", "").replace("n't", " n't"))
