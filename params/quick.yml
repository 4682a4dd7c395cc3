# The default profile: small, but the paper's six sections really train, with three seeds.
# A key that is not here has its default; the guide's parameter reference lists them all.
params_version: 1

corpus: imdb
corpus_share: 0.5
old_fraction: 0.95
tasks: [mr, quotes_plots]

algorithms: [cbow, glove, mc]
dims: [25, 50, 100, 200]
bits: [1, 2, 4, 8, 16, 32]
seeds: [0, 1, 2]
cbow_trainer: own

alpha: 3
k: 5
knn_queries: 500

# UMLS has 135 entities. With more dimensions than that, validation accuracy on triplets falls.
kge_dims: [10, 20, 50, 100]

bert_start: google/bert_uncased_L-2_H-128_A-2@30b0a37ccaaa32f332884b96992754e246e48c5f
bert_layers: 2
bert_widths: [64, 128]
bert_tuning_width: 64
bert_seeds: [0, 1, 2]
bert_tasks: [mr]
bert_corpus_share: 0.2
bert_steps: 20
bert_rates: [0.0003]

# The further chapters get the smallest run that shows their method working.
remedy_dim: 50
remedy_updates: 2
remedy_text_examples: 30000
search_dims: [25, 100]
flips_seeds: [0]
flips_algorithms: [cbow]
flips_bits: [1, 32]

# These learn too little at this scale, so the book shows the published run. Set any key of one to train it.
ner_algorithms: []
robust_seeds: []
sensitivity_seeds: []
