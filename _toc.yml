format: jb-book
root: index
parts:
  - caption: Word embeddings
    chapters:
      - file: tradeoff
      - file: theory
      - file: measures
      - file: selection
      - file: authors
  - caption: Beyond word embeddings
    chapters:
      - file: kge
      - file: bert
  - caption: Pushing on the tradeoff
    chapters:
      - file: robustness
      - file: sensitivity
      - file: remedies
  - caption: The label matrix
    chapters:
      - file: labels
  - caption: In practice
    chapters:
      - file: compare
      - file: search-results
  - caption: Guide
    chapters:
      - file: guide/rerunning
      - file: guide/reference
      - file: guide/own-data
      - file: guide/own-code
      - file: guide/embeddings
      - file: guide/release
      - file: guide/search
      - file: guide/inputs
      - file: guide/paper-scale
      - file: guide/parameters
      - file: guide/api
      - file: guide/benchmarks
      - file: guide/architecture
      - file: guide/chapters
  - caption: Sources
    chapters:
      - file: guide/departures
      - file: guide/data
      - file: bibliography
