"""A WordPiece vocabulary that is the same every time it is learnt from the same text."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

SPECIAL = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")
CLS, SEP, MASK = (SPECIAL.index(name) for name in ("[CLS]", "[SEP]", "[MASK]"))


def learn_pieces(lines: Iterable[str], counts: Mapping[str, int], size: int) -> list[str]:
    """At most `size` pieces, from lines of spaced tokens and the count of each token."""
    letters: Counter[str] = Counter()
    for word, count in counts.items():
        for letter in word:
            letters[letter] += count
    alphabet = sorted(letters, key=lambda letter: (-letters[letter], letter))[: (size - len(SPECIAL)) // 4]
    # The trainer numbers the first pieces in hash order, and breaks ties by number. Listing them fixes both.
    first = [*SPECIAL, *alphabet, *(f"##{letter}" for letter in alphabet)]
    trainer = trainers.WordPieceTrainer(
        vocab_size=size,
        special_tokens=first,
        initial_alphabet=alphabet,
        limit_alphabet=len(alphabet),
        show_progress=False,
    )
    tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.train_from_iterator(lines, trainer)
    vocabulary = tokenizer.get_vocab()
    return sorted(vocabulary, key=vocabulary.__getitem__)


def piece_encoder(pieces: list[str], uncased: bool | None = None) -> Callable[[Iterable[str]], list[int]]:
    """A function from tokens to the ids of their pieces.

    A published BERT is `uncased` or not, and its own rules then clean each token and split off punctuation.
    """
    model = models.WordPiece({piece: i for i, piece in enumerate(pieces)}, unk_token="[UNK]")
    cleaner, splitter = normalizers.BertNormalizer(lowercase=bool(uncased)), pre_tokenizers.BertPreTokenizer()

    def words_of(token: str) -> list[str]:
        if uncased is None:
            return [token]
        return [word for word, _ in splitter.pre_tokenize_str(cleaner.normalize_str(token))]

    @lru_cache(maxsize=2**20)
    def of_token(token: str) -> list[int]:
        return [piece.id for word in words_of(token) for piece in model.tokenize(word)]

    return lambda tokens: [i for token in tokens for i in of_token(token)]
