# Appendix C of the paper as printed, and its code where that is silent. It needs two Wikipedia dumps,
# and a GPU or a cluster: see the guide's page on running at the paper's scale.
params_version: 1

# wikiextractor's output for each dump, in the data folder.
old_corpus: enwiki-2017
corpus: enwiki-2018
corpus_share: 1
lowercase: false
vocabulary: 400000
min_count: 5

algorithms: [cbow, glove, mc]
dims: [25, 50, 100, 200, 400, 800]
bits: [1, 2, 4, 8, 16, 32]
seeds: [0, 1, 2]

# Table 4. Where it is silent, the original programs' defaults stand.
window: 15
cbow_trainer: gensim
cbow_epochs: 50
cbow_rate: 0.05
cbow_negatives: 5
cbow_sample: 0.001
glove_epochs: 50
glove_rate: 0.01
glove_adagrad: stanford
glove_x_max: 100
glove_alpha: 0.75
glove_floor: 0
mc_epochs: 50
mc_rate: 0.2
mc_decay_epochs: 20
mc_batch: 128
mc_tolerance: 0.0001
mc_floor: 0
fasttext_window: 15
fasttext_epochs: 50
fasttext_buckets: 2000000

# Appendix C.3.1. The rates are searched anew, since the printed ones belong to the paper's own embeddings.
tasks: [sst2, mr, subj, mpqa]
task_source: original
sst2_phrases: true
unknown_words: random
tuning_dim: 400
tuning_seeds: [0, 1, 2]
linear_rates: [1.0e-6, 1.0e-5, 0.0001, 0.001, 0.01, 0.1, 1]
linear_epochs: 100
linear_batch: 32
linear_unstable_rise: 15
linear_keep: best
linear_order: fixed

# Appendix C.3.2 and Table 6.
ner_algorithms: [cbow, glove, mc]
ner_dims: [25, 50, 100, 200, 400, 800]
ner_bits: [1, 2, 4, 8, 16, 32]
ner_seeds: [0, 1, 2]
ner_sentences: 0
ner_tags: bioes
ner_optimizer: sgd
ner_rates: [0.001, 0.01, 0.1, 1, 10]
ner_batch: 32
ner_epochs: 150
ner_hidden: 256
ner_layers: 1
ner_patience: 3
ner_anneal: 0.5
ner_word_dropout: 0.05
ner_locked_dropout: 0.5

# Sections 2.4 and 5, and appendix C.4.
alpha: 3
k: 5
knn_queries: 1000
measure_words: 10000
anchor_dim: 800
fit_below: 1000

# Appendix C.5 and Table 7.
kge_graph: fb15k
kge_fraction: 0.95
kge_dims: [10, 20, 50, 100, 200, 400]
kge_seeds: [0, 1, 2]
kge_rates: [1.0e-5, 0.0001, 0.001, 0.01, 0.1]
kge_tuning_dim: 50
kge_margin: 1
kge_batches: 100
kge_epochs: 1000
kge_check_every: 100
kge_patience: 10
kge_false_triplets: seen_tail

# Appendix C.6. It gives the layers, the widths and about 200 million tokens; the rest is BERT's usual.
bert_start: ""
bert_widths: [192, 384, 768, 1536, 3072]
bert_layers: 3
bert_seeds: [0, 1, 2]
bert_tuning_width: 768
bert_corpus_share: 0.1
bert_pieces: 30000
bert_length: 128
bert_batch: 256
bert_steps: 25000
bert_dropout: 0.1
bert_rates: [3.0e-5, 0.0001, 0.0003]

# Appendix E and Table 12.
robust_algorithms: [cbow, mc]
robust_dims: [25, 50, 100, 200, 400, 800]
robust_bits: [1, 2, 4, 8, 16, 32]
robust_seeds: [0, 1, 2]
robust_fasttext_share: 1
cnn_rates: [1.0e-5, 0.0001, 0.001, 0.01, 0.1]
cnn_epochs: 100
cnn_sentences: 0
finetune_rates: [1.0e-5, 0.0001, 0.001, 0.01, 0.1, 1, 10]
finetune_epochs: 100
crf_rates: [0.001, 0.01, 0.1, 1, 10]
crf_sentences: 0
crf_per_token: false

search_dims: [25, 50, 100, 200]

# Not in the paper, and it would more than double the run.
sensitivity_seeds: []
flips_seeds: []

# The remedies are not in the paper.
remedy_seeds: [0, 1, 2]
remedy_dim: 100
remedy_updates: 4
remedy_share: 0.99
remedy_first_share: 0.8
remedy_warm_epochs: 5
remedy_margins: [0.6, 0.75, 1, 1.5]
remedy_text_examples: 1000000

# The label-matrix paper at full size. SST-2's widest binary cells need about 16 GB each.
labels_scale: 1
labels_svd_steps: 12
labels_folds: 10
