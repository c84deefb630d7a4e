# The comparison of 11 September 2026: the Equity Copilot against the lexical baseline. See README.md.
name: september-2026

sources:
  url: https://raw.githubusercontent.com/Jo2234/financial-llm-eval-harness/b0a50bfb32b899a4a67db8d86d71a48e3d1d07b4/evals/evidence/manifest.yaml
  sha256: "0ca5c91fd55c2fe1fc654c203f4f1504f7b65f150668a44614fcc5a4528ba1e1"
suite:
  url: https://raw.githubusercontent.com/Jo2234/financial-llm-eval-harness/b0a50bfb32b899a4a67db8d86d71a48e3d1d07b4/evals/core.yaml
  sha256: "1eaf08f68d6df324e95df38f6b6ac87850d2125c0602f61249ea467caaf9e0cb"

targets:
  - name: copilot-local
    kind: http
    start: [../ai-equity-research-copilot/.venv/bin/python, serve.py, "{port}"]
    url: "http://127.0.0.1:{port}/research/chat"
    checkout: ../ai-equity-research-copilot
    top_k: 8
    # Left to itself, the Copilot falls back from one provider to another without a word.
    expect: {usage.provider: local, usage.model: local-deterministic-grounded-v1}
    response:
      model: usage.model
      cost_usd: usage.estimated_cost_usd
      section: section_title
      page: null  # It says "page 1" of every passage that was uploaded as text.
    ingest:
      timeout: 180
      health: {path: /health, documents: documents, companies: companies}
      company:
        path: /companies
        request: {ticker: "{company}", name: "{company}"}
        find: {path: /companies, name: ticker}
      document:
        path: /companies/{company_id}/documents
        file: file
        originals: [pdf]  # It refuses HTML, which therefore goes as text.
        request:
          title: "{document_id}"
          document_type: "{document_type}"
          period_end_date: "{period_end}"
          fiscal_year: "{fiscal_year}"
        document_types: {10-K: 10-k, 10-Q: 10-q, 8-K: 8-k, earnings_call: earnings_transcript, "*": other}
        expect: {status: ready}  # A file that it could not read gets 201 too.
        find: {path: "/companies/{company_id}", items: documents, name: title}

  - name: lexical-baseline
    kind: lexical

run: {repeats: 1, concurrency: 1, retries: 0, timeout: 90}

export:
  publish: [questions, answer_keys, source_urls, answer_hashes]
