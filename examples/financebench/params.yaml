name: financebench
sources: sources.yaml
suite:
  url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/data/financebench_open_source.jsonl
  sha256: "a5a2aa673e573e55675fc3c0f9aa38c1cf59d2abc91edb077534f71f10a71877"
  only_covered: true  # 129 of the 150 questions; README.md says why.

targets:
  - {name: lexical-baseline, kind: lexical}
  - {name: bm25, kind: bm25}

export: {publish: []}
reproduces: runs/2027-01-04-financebench-0eb0a4567256
