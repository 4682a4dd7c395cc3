# The run that will replace the stored one: `python results/run.py --next NAME` makes its parts beside this file.
# Each group of keys moves to params/reference.yml, with its parts, once they are all here.
params_version: 1
profile: reference

# Every part but `kge`, `retrained`, `keyed`, `remedies` and `search` follows from these: the authors' choices, on 40M words a side.
# MC keeps our own steps: the paper's lose over two points of validation accuracy. results/trainers.py makes that trial.
old_corpus: wikipedia-2018-large
corpus: wikipedia-2020-large
lowercase: false
vocabulary: 100000
cbow_rate: 0.05
cbow_sample: 0.001
glove_epochs: 50
glove_adagrad: stanford
glove_rate: 0.01
glove_x_max: 100
sst2_phrases: true
unknown_words: random
linear_keep: best
linear_order: fixed
ner_dims: [25, 100, 400]
ner_bits: [1, 2, 4, 32]
ner_hidden: 64
ner_epochs: 6
# At dimension 400, CBOW's taggers lose 6 points of validation F1 at 0.003, so the search reaches well below it.
ner_rates: [0.0003, 0.001, 0.003, 0.01]
ner_tags: bioes
# The CNN picks 0.0001, the least of its rates. Below that, validation accuracy falls: 74.8% at 0.00001, against 78.1%.
cnn_rates: [0.0001, 0.001, 0.01]
crf_rates: [0.0003, 0.001, 0.003, 0.01]
crf_sentences: 0
crf_per_token: false
floor_seed_gap: 3
forecast_runs: 3

sensitivity_dims: [25, 100, 400]
sensitivity_bits: [1, 2, 4, 8, 16, 32]
sensitivity_seeds: [0, 1, 2]
sensitivity_share: 0.25
sensitivity_shares: [0.125, 0.5, 1]
sensitivity_rates: [0.5, 2]
sensitivity_epochs: [0.33, 2]
sensitivity_changes: [0.01, 0.05]

# Parts `bert`, sized for 3 core-hours. With plain attention, the loss stays near that of the pieces' frequencies.
bert_widths: [32, 64, 128]
bert_tuning_width: 64
bert_attention: local
bert_corpus_share: 0.25
bert_pieces: 8000
bert_batch: 32
bert_masked: 0.3
bert_steps: 4000

# Parts `compare`, `swap`, `forecast-bert` and `labels-encoder` take version 2 of the stages "reports" and
# "sentence vectors". Raising those would outdate the stored run, so they rise when these parts move.
