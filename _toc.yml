format: jb-book
root: index
parts:
  - caption: Word embeddings
    chapters:
      - file: tradeoff
      - file: theory
      - file: measures
      - file: selection
  - caption: The label matrix
    chapters:
      - file: labels
  - caption: Guide
    chapters:
      - file: guide/data
      - file: guide/departures
      - file: guide/parameters
      - file: bibliography
