format: jb-book
root: index
parts:
  - caption: The paper, tested
    chapters:
      - { file: tradeoff, title: The tradeoff }
      - { file: theory, title: The theory }
      - { file: measures, title: Five measures }
      - { file: selection, title: Choosing a size }
      - { file: kge, title: Knowledge graphs }
      - { file: bert, title: BERT }
  - caption: Behind the findings
    chapters:
      - { file: sensitivity, title: Where flips come from }
      - { file: robustness, title: Robustness }
      - { file: authors, title: The authors' data }
  - caption: In practice
    chapters:
      - { file: remedies, title: Remedies }
      - { file: compare, title: Your own embeddings }
      - { file: search-results, title: Swapping a search encoder }
  - caption: A second paper
    chapters:
      - { file: labels, title: The label matrix }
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
