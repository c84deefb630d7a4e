# The same for every fineval-repro project; settings live in params.yaml.
# DVC decides when a stage runs and never holds the data: each out only names a result in the store.
stages:
  plan:
    cmd: fineval-repro stage plan
    always_changed: true
    outs:
      - work/plan: {cache: false}
  fetch:
    cmd: fineval-repro stage fetch
    deps: [work/plan/fetch]
    outs:
      - work/fetch: {cache: false}
  normalize:
    cmd: fineval-repro stage normalize
    deps: [work/plan/normalize, work/fetch/digest]
    outs:
      - work/normalize: {cache: false}
  suite:
    cmd: fineval-repro stage suite
    deps: [work/plan/suite, work/normalize/digest]
    outs:
      - work/queries: {cache: false}
      - work/keys: {cache: false}
      - work/suite-is-valid: {cache: false}
  ingest:
    cmd: fineval-repro stage ingest
    deps: [work/plan/ingest, work/normalize/digest, work/suite-is-valid]
    outs:
      - work/ingest: {cache: false, persist: true}
  run:
    cmd: fineval-repro stage run
    deps: [work/plan/run, work/ingest/digest, work/queries/digest]
    outs:
      - work/run: {cache: false, persist: true}
  score:
    cmd: fineval-repro stage score
    deps: [work/plan/score, work/run/digest, work/keys/digest]
    outs:
      - work/score: {cache: false}
  export:
    cmd: fineval-repro stage export
    deps: [work/plan/export, work/score/digest]
    outs:
      - work/export: {cache: false}
  check:
    cmd: fineval-repro stage check
    deps: [work/plan/check, work/export/digest]
    outs:
      - work/check: {cache: false}
    metrics:
      - metrics.json: {cache: false}
plots:
  - work/check/segments.csv: {template: bar_horizontal, x: passed, y: segment, title: Share of cases passed}
