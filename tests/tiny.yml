# The tests' profile. Its files are synthetic; conftest.py writes them beside a copy of this one.
params_version: 1
jobs: 1
device: cpu

corpus: corpus.txt
old_fraction: 0.8
vocabulary: 300
min_count: 2
window: 4
tasks: [topics.csv]

algorithms: [cbow, mc]
dims: [4, 8]
bits: [1, 2, 32]
seeds: [0]
anchor_dim: 8
tuning_dim: 8
cbow_sample: 0.01
fasttext_buckets: 500
linear_rates: [0.001, 0.01]
linear_epochs: 5

ks: [1, 5, 20]
largest_k: 50
knn_queries: 100
alphas: [0, 1, 3, 8]
theory_words: 200
theory_draws: 200
theory_classifiers: 2

ner_task: entities
ner_dims: [8]
ner_bits: [1, 32]
ner_rates: [0.03]
ner_epochs: 2
ner_hidden: 8

kge_graph: graph.tsv
kge_dims: [4, 16]
kge_bits: [1, 32]
kge_seeds: [0]
kge_rates: [0.003, 0.03]
kge_tuning_dim: 16
kge_batches: 10
kge_epochs: 40

bert_widths: [16]
bert_bits: [1, 32]
bert_seeds: [0]
bert_tuning_width: 16
bert_pieces: 400
bert_length: 16
bert_steps: 30
bert_rates: [0.01]

robust_dims: [8]
robust_bits: [1]
cnn_channels: 8
cnn_rates: [0.01]
cnn_epochs: 1
finetune_rates: [0.03]
finetune_epochs: 1
crf_rates: [0.03]

sensitivity_algorithm: mc
sensitivity_dims: [4, 8]
sensitivity_bits: [1, 32]
sensitivity_share: 0.5
sensitivity_changes: [0.1]

flips_seeds: [0]
flips_algorithms: [mc]
flips_dims: [4, 8]
flips_share: 0.5

keyed_changes: [0.1]
remedy_dim: 8
remedy_updates: 4
remedy_first_share: 0.3
remedy_warm_rates: [0.3]
remedy_margins: [0.75]
remedy_distill_weights: [0.6]


labels_rows: 200
labels_columns: 215
labels_rank: 4
labels_ranks: [1, 4, 16]
labels_tasks: [mr, sst5]
labels_scale: 0.01
labels_binary_dims: [40, 4000]
labels_svd_dims: [4000]
labels_real_tasks: [topics.csv]
labels_real_ranks: [2]
labels_word_dim: 8

search_dims: [4, 8]
search_bits: [1, 2, 32]
