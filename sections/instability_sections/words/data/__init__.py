"""The corpora, CoNLL, the sample pair and the authors' measurements."""
