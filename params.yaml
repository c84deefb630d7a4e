# The bundled comparison, which `make repro` runs offline. examples/demo/README.md describes it.
name: demo
sources: examples/demo/sources.yaml
suite: examples/demo/suite.csv
targets:
  - {name: lexical-baseline, kind: lexical}
  - {name: bm25, kind: bm25}
export:
  publish: [questions, answer_keys, answers, settings]
reproduces: runs/2027-01-04-demo-a04ee80f7e1b
