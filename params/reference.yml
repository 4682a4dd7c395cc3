# The paper's grid and tasks, on the same 6,200 Wikipedia articles in 2015 and in 2018.
params_version: 1

old_corpus: wikipedia-2015
corpus: wikipedia-2018
vocabulary: 20000

algorithms: [cbow, glove, mc]
dims: [25, 50, 100, 200, 400, 800]
bits: [1, 2, 4, 8, 16, 32]
seeds: [0, 1, 2]
anchor_dim: 800

glove_epochs: 12
glove_rate: 0.15

tasks: [sst2, mr, subj, mpqa]
task_source: original
tuning_dim: 400
linear_epochs: 100

ner_algorithms: [cbow, glove, mc]
ner_dims: [25, 100, 400]
ner_bits: [1, 4, 32]
ner_seeds: [0, 1, 2]
ner_sentences: 0
ner_epochs: 4
ner_hidden: 64
ner_rates: [0.001, 0.003, 0.01]
