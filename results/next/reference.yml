# The stored run, with the paper's steps for MC: results/trainers.csv shows that they hold up at our scale.
params_version: 1
profile: reference

mc_epochs: 50
mc_rate: 0.2
mc_decay_epochs: 20
mc_batch: 128
