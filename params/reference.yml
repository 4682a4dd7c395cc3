# The paper's grid and tasks, with the authors' choices, on the same Wikipedia articles in 2018 and 2020: 40M words a side.
params_version: 1

old_corpus: wikipedia-2018-large
corpus: wikipedia-2020-large
lowercase: false
vocabulary: 100000

algorithms: [cbow, glove, mc]
dims: [25, 50, 100, 200, 400, 800]
bits: [1, 2, 4, 8, 16, 32]
seeds: [0, 1, 2]
anchor_dim: 800
knn_queries: 1000

# The paper's steps for GloVe and MC hold up at this scale: see results/trainers.csv.
cbow_trainer: gensim
cbow_rate: 0.05
cbow_sample: 0.001
glove_epochs: 50
glove_adagrad: stanford
glove_rate: 0.01
glove_x_max: 100
mc_epochs: 50
mc_rate: 0.2
mc_decay_epochs: 20
mc_batch: 128

tasks: [sst2, mr, subj, mpqa]
task_source: original
sst2_phrases: true
unknown_words: random
tuning_dim: 400
linear_epochs: 100
linear_keep: best
linear_order: fixed

ner_algorithms: [cbow, glove, mc]
ner_dims: [25, 100, 400]
ner_bits: [1, 2, 4, 32]
ner_seeds: [0, 1, 2]
ner_sentences: 0
ner_hidden: 64
ner_epochs: 6
# At dimension 400, CBOW's taggers lose 6 points of validation F1 at 0.003, so the search reaches well below it.
ner_rates: [0.0003, 0.001, 0.003, 0.01]
ner_tags: bioes

# Appendix C.5. The authors' code checks the validation rank every 100 epochs.
kge_graph: fb15k
kge_dims: [10, 20, 50, 100, 200, 400]
kge_tuning_dim: 50
kge_rates: [1.0e-5, 0.0001, 0.001, 0.01, 0.1]
kge_epochs: 1000
kge_check_every: 100
kge_patience: 10
kge_check_triples: 10000
kge_false_triplets: seen_tail

retrained_models:
  - EleutherAI/pythia-70m@a39f36b100fe8a5377810d56c3f4789b9c53ac42
  - EleutherAI/pythia-70m-deduped@e93a9faa9c77e5d09219f6c868bfc7a1bd65593c
  - EleutherAI/pythia-160m@50f5173d932e8e61f858120bcb800b97af589f46
  - EleutherAI/pythia-160m-deduped@582159a2dfe3e712a8d47ae83dec95ae3bde8e7e
  - EleutherAI/pythia-410m@9879c9b5f8bea9051dcb0e68dff21493d67e9d4f
  - EleutherAI/pythia-410m-deduped@c4fc8d586d62df497f1f9b69d66d3ca419992d3e
retrained_tasks: [mr, subj]
retrained_seeds: [0, 1, 2, 3, 4]

# Continued pre-training. Each width's rate is chosen by held-out loss, and the rule for settling was fixed before any disagreement was seen.
bert_start: google-bert/bert-base-uncased@86b5e0934494bd15c9632b12f734a8a67f723594
bert_settling_corpus: wikipedia-2015-large
bert_layers: 3
bert_widths: [192, 384, 768]
bert_seeds: [0, 1, 2]
bert_tuning_width: 384
bert_corpus_share: 0.25
bert_length: 64
bert_steps: 250
bert_bfloat16: true
bert_rates: [0.0001, 0.0003, 0.001]
bert_swap: [sentence-transformers/all-MiniLM-L6-v2, sentence-transformers/all-MiniLM-L12-v2]

floor_dims: [25, 50, 100, 400]
floor_seed_gap: 3
robust_dims: [25, 100]
robust_bits: [1, 4, 32]
robust_seeds: [0, 1, 2]
# The CNN picks 0.0001, the least of its rates. Below that, validation accuracy falls: 74.8% at 0.00001, against 78.1%.
cnn_rates: [0.0001, 0.001, 0.01]
cnn_epochs: 3
cnn_sentences: 0
finetune_rates: [0.0001, 0.001, 0.01]
finetune_epochs: 3
crf_rates: [0.0003, 0.001, 0.003, 0.01]
crf_sentences: 0
crf_per_token: false

sensitivity_dims: [25, 100, 400]
sensitivity_bits: [1, 2, 4, 8, 16, 32]
sensitivity_seeds: [0, 1, 2]
sensitivity_share: 0.25
sensitivity_shares: [0.125, 0.5, 1]
sensitivity_rates: [0.5, 2]
sensitivity_epochs: [0.33, 2]
sensitivity_changes: [0.01, 0.05]

# These settings were fixed before any disagreement was seen.
flips_seeds: [0, 1, 2]
flips_algorithms: [cbow, glove, tuned_glove, mc]
flips_share: 0.25
flips_dims: [25, 100, 400]
flips_bits: [1, 2, 4, 32]
flips_logistic_c: [0.1, 1, 10]
# The best validation accuracy in results/glove.csv.
flips_glove_rate: 0.15
flips_glove_epochs: 12
flips_glove_x_max: 10
flips_glove_floor: 0.25

remedy_seeds: [0, 1, 2]
remedy_dates: [wikipedia-2015-large, wikipedia-2018-large, wikipedia-2020-large]
remedy_dim: 100
remedy_updates: 10
remedy_share: 0.1
remedy_text_examples: 30000
blend_algorithms: [glove, mc]
recommender_algorithms: [als, bpr]
keyed_algorithms: [cbow, glove, mc, transe]

labels_scale: 0.1
labels_svd_steps: 12
labels_folds: 5
labels_real_tasks: [cr, mr, mpqa, subj, sst2, sst5, trec]
labels_similarity: stsb
labels_word_dim: 400
labels_encoder: sentence-transformers/all-MiniLM-L6-v2

search_collections: [scifact, banking77]
search_encoders:
  - sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41
  - sentence-transformers/all-MiniLM-L12-v2@a50ef00143b4d5391434df20ae11632588ac25be
  - intfloat/e5-small-v2@ffb93f3bd4047442299a41ebb6fa998a38507c52
search_query_prompts: ["", "", "query: "]
search_document_prompts: ["", "", "passage: "]
search_dims: [24, 48, 96, 192, 384]
