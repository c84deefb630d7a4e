name: demo
sources: sources.yaml
suite: suite.csv
targets:
  - {name: lexical-baseline, kind: lexical}
  - {name: bm25, kind: bm25}
export:
  publish: [questions, answer_keys, answers, settings]  # The suite was written for this project, so it is ours to publish.
reproduces: runs/2027-01-04-demo-a04ee80f7e1b
