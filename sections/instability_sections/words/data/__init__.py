"""The corpora, CoNLL, SST's phrases, the sample pair, and what the authors measured and printed."""
