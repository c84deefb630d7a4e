# Treat this file as published: secrets, e-mail addresses and machine paths come from the environment.
name: my-comparison
sources: sources.yaml
suite: suite.csv  # or .xlsx, .yaml, .json, .jsonl

targets:
  - {name: lexical-baseline, kind: lexical}
  - {name: bm25, kind: bm25}
  # Your system. It is sent {question, company_ids, top_k}, and should reply
  # {answer, citations: [{document_id, page, excerpt}]}. Both shapes can be changed.
  # - name: my-api
  #   kind: http
  #   url: "http://127.0.0.1:8766/research/chat"
  #   # Where it says which build is running. Its stored answers are reused for as long as that stays the
  #   # same. If it has no such page, write `revision: 1` instead, and raise it whenever the system changes.
  #   version: {path: /health, field: build}

run: {repeats: 1, concurrency: 1, retries: 2}

# Documents are never published. These are withheld unless listed here:
# questions, answer_keys, answers, settings, source_urls, error_sizes, answer_hashes.
export: {publish: []}

# An archive under runs/ whose result this project should give again.
reproduces: null
