# What the reference run gains next. These settings are fixed before any disagreement is seen.
# When an experiment's parts are all here, move them to results/reference, and its keys to params/reference.yml.
params_version: 1
profile: reference

# python results/run.py --next retrained-pythia-410m
retrained_models:
  - EleutherAI/pythia-70m@a39f36b100fe8a5377810d56c3f4789b9c53ac42
  - EleutherAI/pythia-70m-deduped@e93a9faa9c77e5d09219f6c868bfc7a1bd65593c
  - EleutherAI/pythia-160m@50f5173d932e8e61f858120bcb800b97af589f46
  - EleutherAI/pythia-160m-deduped@582159a2dfe3e712a8d47ae83dec95ae3bde8e7e
  - EleutherAI/pythia-410m@9879c9b5f8bea9051dcb0e68dff21493d67e9d4f
  - EleutherAI/pythia-410m-deduped@c4fc8d586d62df497f1f9b69d66d3ca419992d3e
