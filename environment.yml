# conda env create -f environment.yml, from the top of the checkout. The pins are in constraints.txt.
name: instability
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[dev]
