# Synthetic, model-written documents of six fictional issuers. Paths are relative to this file.
documents:
  - document_id: hrwm-10k-2023
    path: documents/hrwm-10k-2023.html
    sha256: 0b94e6ec4db82adbfe0903684a3a4a954104e481e88e46f6c5c0f8360b90c3fb
    company: HRWM
    document_type: 10-K
    period_end: 2023-12-31
    published_on: 2024-02-22
  - document_id: hrwm-call-2024q4
    path: documents/hrwm-call-2024q4.pdf
    sha256: c74b430364dd94169e3cae923d022b9df29dd9f066976624c6f529754ac0b87d
    company: HRWM
    document_type: earnings_call
    period_end: 2024-12-31
    published_on: 2025-02-06
  - document_id: hrwm-10k-2024
    path: documents/hrwm-10k-2024.html
    sha256: faef77893aa253e358e6bb41b82de41b88f0e0781fb2784a1cf50e2be1055480
    company: HRWM
    document_type: 10-K
    period_end: 2024-12-31
    published_on: 2025-02-20
  - document_id: hrwc-10k-2024
    path: documents/hrwc-10k-2024.html
    sha256: 7859e73b2dee5d97c2b1006ddc2ba2e101c879f68f25cb4b20140ed47deed152
    company: HRWC
    document_type: 10-K
    period_end: 2024-12-31
    published_on: 2025-02-27
  - document_id: hrwc-10q-2025q1
    path: documents/hrwc-10q-2025q1.pdf
    sha256: 55645bc2087779f8b1147b2a7165a82691a425f091df497a31b66ab104dc8ae0
    company: HRWC
    document_type: 10-Q
    period_end: 2025-03-31
    published_on: 2025-05-08
  - document_id: qlbk-10k-2023
    path: documents/qlbk-10k-2023.html
    sha256: 08ccdf807a22a3eaa2bf97dc9980acdd770e81d759955b3b398b3b520fe3e2d9
    company: QLBK
    document_type: 10-K
    period_end: 2023-12-31
    published_on: 2024-02-27
  - document_id: qlbk-10ka-2023
    path: documents/qlbk-10ka-2023.html
    sha256: 368995076373b298652a8c2ee95d1dbcf3c80a0eb660727fa23a3cd43c005839
    company: QLBK
    document_type: 10-K/A
    period_end: 2023-12-31
    published_on: 2024-09-16
  - document_id: qlbk-call-2024q4
    path: documents/qlbk-call-2024q4.html
    sha256: 47de2eebeea54e8cb1c501fea4352df79d07aedb6a49d3da2d5c38b6f697e394
    company: QLBK
    document_type: earnings_call
    period_end: 2024-12-31
    published_on: 2025-03-04
  - document_id: qlbk-10k-2024
    path: documents/qlbk-10k-2024.pdf
    sha256: bb812705050cf973b4d9428daea0ae015b9b2e06daed4a14cf0b252b67ad08f0
    company: QLBK
    document_type: 10-K
    period_end: 2024-12-31
    published_on: 2025-03-12
  - document_id: ondm-call-2024q4
    path: documents/ondm-call-2024q4.pdf
    sha256: 018067dd5d4512835743b8a41e7e30c45aae3079065e1b95d7fba2a8bb4ecbb5
    company: ONDM
    document_type: earnings_call
    period_end: 2025-02-01
    fiscal_year: 2024
    published_on: 2025-03-13
  - document_id: ondm-annual-2024
    path: documents/ondm-annual-2024.pdf
    sha256: 32ed7b9cdd51987435cd34f49a656477c33603e35b0a043a6b07998bd473404c
    company: ONDM
    document_type: annual_report
    period_end: 2025-02-01
    fiscal_year: 2024
    published_on: 2025-03-27
  - document_id: ondm-10q-2025q1
    path: documents/ondm-10q-2025q1.html
    sha256: e9d13d54bfc9d5b4c6674cabdc08ab38efb23bf48206f3563c819a4a40bf1312
    company: ONDM
    document_type: 10-Q
    period_end: 2025-05-03
    published_on: 2025-06-10
  - document_id: vrwb-annual-2024
    path: documents/vrwb-annual-2024.pdf
    sha256: 59863f568de5df1fbe49d34066b2327001a4ebc8e9b915bd6df5d2f8e700e5f2
    company: VRWB
    document_type: annual_report
    period_end: 2024-12-31
    published_on: 2025-03-18
  - document_id: vrwb-10q-2025q1
    path: documents/vrwb-10q-2025q1.html
    sha256: 1d6ac621ce5d3e00aee47d0fa9c3a3c34e96b8de2db516a29c126720b4f3208f
    company: VRWB
    document_type: 10-Q
    period_end: 2025-03-31
    published_on: 2025-05-06
  - document_id: snkb-10k-2024
    path: documents/snkb-10k-2024.html
    sha256: 51c278c1af8e83c13d82260b41595ce6522190854c44e98a68b863cb6e57e63a
    company: SNKB
    document_type: 10-K
    period_end: 2024-12-31
    published_on: 2025-03-03
  - document_id: snkb-call-2025q1
    path: documents/snkb-call-2025q1.pdf
    sha256: 9d447c7887531bc57b210dd30d673f1e497d3de8bb70ae442ddbbd07492663c3
    company: SNKB
    document_type: earnings_call
    period_end: 2025-03-31
    published_on: 2025-04-22
