format: jb-book
root: index
parts:
  - caption: Word embeddings
    chapters:
      - file: tradeoff
      - file: theory
      - file: measures
      - file: selection
  - caption: In practice
    chapters:
      - file: compare
  - caption: Guide
    chapters:
      - file: guide/embeddings
      - file: guide/data
      - file: guide/departures
      - file: guide/parameters
      - file: bibliography
