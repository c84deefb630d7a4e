# The filings behind the FinanceBench questions that this example runs (Islam et al. 2023), pinned to one
# commit of its repository. IDs, companies and fiscal years are as its question file and document table give them.
documents:
  - document_id: 3M_2018_10K
    company: 3M
    document_type: 10-K
    fiscal_year: 2018
    attribution: 3M, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/3M_2018_10K.pdf
    sha256: faf10c53fc6f1a8aa346ec3db79145e3ae6fbb3753c8064924e174d0a973934d
  - document_id: 3M_2022_10K
    company: 3M
    document_type: 10-K
    fiscal_year: 2022
    attribution: 3M, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/3M_2022_10K.pdf
    sha256: d5cf549543a24b04228fd2af979ff2ca94cf64fb008a789340cb9117fbcfde5d
  - document_id: ACTIVISIONBLIZZARD_2019_10K
    company: Activision Blizzard
    document_type: 10-K
    fiscal_year: 2019
    attribution: Activision Blizzard, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/ACTIVISIONBLIZZARD_2019_10K.pdf
    sha256: 017f1bbc1e37f2945a41fa2b5cf39d822e1e9d435a2c2b9c6b1cc76cd114a2df
  - document_id: ADOBE_2015_10K
    company: Adobe
    document_type: 10-K
    fiscal_year: 2015
    attribution: Adobe, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/ADOBE_2015_10K.pdf
    sha256: f9ddba652f19e20752d98b1b4cedcebcb1a9a6d11dd23ab2e2f00f009a164c24
  - document_id: ADOBE_2016_10K
    company: Adobe
    document_type: 10-K
    fiscal_year: 2016
    attribution: Adobe, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/ADOBE_2016_10K.pdf
    sha256: 655153cdaed14d7093e98ff75595bf850a0d2299fa851ccf5b344ebc2d5038ae
  - document_id: ADOBE_2017_10K
    company: Adobe
    document_type: 10-K
    fiscal_year: 2017
    attribution: Adobe, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/ADOBE_2017_10K.pdf
    sha256: ace32580369138998de84a0d0e24943766aa8374a17b823fdfae980b9c1458bd
  - document_id: ADOBE_2022_10K
    company: Adobe
    document_type: 10-K
    fiscal_year: 2022
    attribution: Adobe, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/ADOBE_2022_10K.pdf
    sha256: ce8c716abac26bfa38ae6b71d703112852c8591a4bb19f7c1177beb1dfc87ad2
  - document_id: AMAZON_2017_10K
    company: Amazon
    document_type: 10-K
    fiscal_year: 2017
    attribution: Amazon, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/AMAZON_2017_10K.pdf
    sha256: f8af08ff6c4147351ec3a6e5e2c74e104678ce68fb0d6d476b1e43f685c09a3f
  - document_id: AMAZON_2019_10K
    company: Amazon
    document_type: 10-K
    fiscal_year: 2019
    attribution: Amazon, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/AMAZON_2019_10K.pdf
    sha256: d7df8c6cf3e351a8d68c7473be4159723d545260a32dbc82a8dd11c254c5584a
  - document_id: AMCOR_2022_8K_dated-2022-07-01
    company: Amcor
    document_type: 8-K
    fiscal_year: 2022
    attribution: Amcor, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/AMCOR_2022_8K_dated-2022-07-01.pdf
    sha256: 1de32e72c265486469f3b1c7cbfbe064a27055e60f7b43a81439986dda9025ad
  - document_id: AMCOR_2023Q2_10Q
    company: Amcor
    document_type: 10-Q
    fiscal_year: 2023
    attribution: Amcor, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/AMCOR_2023Q2_10Q.pdf
    sha256: 71c39c3f338fc81a99e128e8e871e265818657670a7d29a62c454c905f94524c
  - document_id: AMCOR_2023Q4_EARNINGS
    company: Amcor
    document_type: earnings_release
    fiscal_year: 2023
    attribution: Amcor, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/AMCOR_2023Q4_EARNINGS.pdf
    sha256: d155b7808e78167831648f476b7e3578e2d98645dee30862bbef4ff50fa24bf4
  - document_id: AMCOR_2023_10K
    company: Amcor
    document_type: 10-K
    fiscal_year: 2023
    attribution: Amcor, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/AMCOR_2023_10K.pdf
    sha256: 84d7a0291a12f4e68352750dccda3754c78eefdf06e0b5462046357a1ed53332
  - document_id: AMD_2015_10K
    company: AMD
    document_type: 10-K
    fiscal_year: 2015
    attribution: AMD, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/AMD_2015_10K.pdf
    sha256: 105fff1c4af84a3d974b0f3fa224122e782aedca60fa3609f2789c80549dd8f6
  - document_id: AMERICANEXPRESS_2022_10K
    company: American Express
    document_type: 10-K
    fiscal_year: 2022
    attribution: American Express, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/AMERICANEXPRESS_2022_10K.pdf
    sha256: d3bbc7ab23d6160e07eab50a359e4d68c40efff9fde3baa168e7c40e06f568e6
  - document_id: AMERICANWATERWORKS_2020_10K
    company: American Water Works
    document_type: 10-K
    fiscal_year: 2020
    attribution: American Water Works, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/AMERICANWATERWORKS_2020_10K.pdf
    sha256: 6b43f1ed70b67c06483d28f8054270d597bce8507f298af2b1b6d9356d728602
  - document_id: AMERICANWATERWORKS_2021_10K
    company: American Water Works
    document_type: 10-K
    fiscal_year: 2021
    attribution: American Water Works, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/AMERICANWATERWORKS_2021_10K.pdf
    sha256: 701528ae6d14a77229468a829ee18f01ed439d5be012d0a915d2683335051029
  - document_id: AMERICANWATERWORKS_2022_10K
    company: American Water Works
    document_type: 10-K
    fiscal_year: 2022
    attribution: American Water Works, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/AMERICANWATERWORKS_2022_10K.pdf
    sha256: aea336531f1f8b10ecee1dd61066aab29794504f1f4a1407c857bd1e20d7da40
  - document_id: BESTBUY_2017_10K
    company: Best Buy
    document_type: 10-K
    fiscal_year: 2017
    attribution: Best Buy, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/BESTBUY_2017_10K.pdf
    sha256: 4570187fa697f252e08c8f99c409446fbcde05b08358851d34d4cb1c8bd1cec8
  - document_id: BESTBUY_2019_10K
    company: Best Buy
    document_type: 10-K
    fiscal_year: 2019
    attribution: Best Buy, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/BESTBUY_2019_10K.pdf
    sha256: d3228e9acd2ce498b97a9d2cb99c2330b9a04687b7947908646d205b3eadf30d
  - document_id: BESTBUY_2023_10K
    company: Best Buy
    document_type: 10-K
    fiscal_year: 2023
    attribution: Best Buy, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/BESTBUY_2023_10K.pdf
    sha256: 7ca465d31a08be29e8c08d756644d33d818c7254a1215720f265227005cda696
  - document_id: BESTBUY_2024Q2_10Q
    company: Best Buy
    document_type: 10-Q
    fiscal_year: 2024
    attribution: Best Buy, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/BESTBUY_2024Q2_10Q.pdf
    sha256: cf9efb922bdd28d726d7e1605c5fa1f263dda72e033989e3bc9ee3a3bb356c03
  - document_id: BLOCK_2016_10K
    company: Block
    document_type: 10-K
    fiscal_year: 2016
    attribution: Block, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/BLOCK_2016_10K.pdf
    sha256: 5ef866a19b1110dcdbd1b0bc3c513a04e3d05322384c754cf394ad63f9af8191
  - document_id: BLOCK_2020_10K
    company: Block
    document_type: 10-K
    fiscal_year: 2020
    attribution: Block, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/BLOCK_2020_10K.pdf
    sha256: c19a9fb25db3270e3a908c202855f4a54f000a06bf19a8b284331810228646fe
  - document_id: BOEING_2018_10K
    company: Boeing
    document_type: 10-K
    fiscal_year: 2018
    attribution: Boeing, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/BOEING_2018_10K.pdf
    sha256: 6f1ace34b3b01778ad7d92d43ccd2f76513d5159ef48fbc07b510296cf2d07dc
  - document_id: BOEING_2022_10K
    company: Boeing
    document_type: 10-K
    fiscal_year: 2022
    attribution: Boeing, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/BOEING_2022_10K.pdf
    sha256: 09285ff7ee737d3302977104aa05cc53c9dfb0161f3461a89b583dc38b9f2ab6
  - document_id: COCACOLA_2017_10K
    company: Coca-Cola
    document_type: 10-K
    fiscal_year: 2017
    attribution: Coca-Cola, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/COCACOLA_2017_10K.pdf
    sha256: b57c75cf20916904f31c6aa7644d6c110f019adf7c76782c7d0ede7b95c65ac1
  - document_id: CORNING_2020_10K
    company: Corning
    document_type: 10-K
    fiscal_year: 2020
    attribution: Corning, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/CORNING_2020_10K.pdf
    sha256: ef471ab9ff6067f117977df6df8b4b5007066286b733981475ac2ccf48d91e59
  - document_id: CORNING_2021_10K
    company: Corning
    document_type: 10-K
    fiscal_year: 2021
    attribution: Corning, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/CORNING_2021_10K.pdf
    sha256: 8023fac91ad417f996b692c506ee0e097effd091e698275288e4126cb8a2020e
  - document_id: CORNING_2022_10K
    company: Corning
    document_type: 10-K
    fiscal_year: 2022
    attribution: Corning, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/CORNING_2022_10K.pdf
    sha256: a63f102f045826b38ad21a606c33710f62932646fd7c0f1852ce411a4397a3ee
  - document_id: COSTCO_2021_10K
    company: Costco
    document_type: 10-K
    fiscal_year: 2021
    attribution: Costco, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/COSTCO_2021_10K.pdf
    sha256: 29e05b3862cf6ffa6cfda34ac82a9fa0fe76b67338c5924da3325c2ee3b08748
  - document_id: CVSHEALTH_2018_10K
    company: CVS Health
    document_type: 10-K
    fiscal_year: 2018
    attribution: CVS Health, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/CVSHEALTH_2018_10K.pdf
    sha256: bdc800e3f52a3e1d7a79c0973af3e94122fa08a76e335ea8305df60a09e1a0dc
  - document_id: CVSHEALTH_2022_10K
    company: CVS Health
    document_type: 10-K
    fiscal_year: 2022
    attribution: CVS Health, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/CVSHEALTH_2022_10K.pdf
    sha256: 183c196a41793cd50002ff6b88f8c6d32e4fcb1117ab490a732414e1208cda8f
  - document_id: FOOTLOCKER_2022_8K_dated-2022-05-20
    company: Foot Locker
    document_type: 8-K
    fiscal_year: 2022
    attribution: Foot Locker, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/FOOTLOCKER_2022_8K_dated-2022-05-20.pdf
    sha256: 865f22331a5943a85e53e38d1753addbeb6c42270853cddd0abc73ab23d150e9
  - document_id: FOOTLOCKER_2022_8K_dated_2022-08-19
    company: Foot Locker
    document_type: 8-K
    fiscal_year: 2022
    attribution: Foot Locker, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/FOOTLOCKER_2022_8K_dated_2022-08-19.pdf
    sha256: 70fd2d5bfc6955424196b372a5273ffbc74d2f0153f291e10e73edc37962a14e
  - document_id: GENERALMILLS_2019_10K
    company: General Mills
    document_type: 10-K
    fiscal_year: 2019
    attribution: General Mills, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/GENERALMILLS_2019_10K.pdf
    sha256: e8120ce31b22136e15c14115cdfbf3ddc548e58f15b6febc350c422a4c12d9db
  - document_id: GENERALMILLS_2020_10K
    company: General Mills
    document_type: 10-K
    fiscal_year: 2020
    attribution: General Mills, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/GENERALMILLS_2020_10K.pdf
    sha256: 626dd53f9b52e5895b7a7073e1c491008769970609c10e2f6cf8247ed85d6fae
  - document_id: GENERALMILLS_2022_10K
    company: General Mills
    document_type: 10-K
    fiscal_year: 2022
    attribution: General Mills, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/GENERALMILLS_2022_10K.pdf
    sha256: 27f2cc507ffc056de3b679d124d51b80bd043ce7b8e867c59e2cdfe1d2ea5de3
  - document_id: JOHNSON_JOHNSON_2022Q4_EARNINGS
    company: Johnson & Johnson
    document_type: earnings_release
    fiscal_year: 2022
    attribution: Johnson & Johnson, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/JOHNSON_JOHNSON_2022Q4_EARNINGS.pdf
    sha256: 7ae6bf6f9a998d19e23fd796b58b0f2015085c74712253b78fb90174c12436a7
  - document_id: JOHNSON_JOHNSON_2022_10K
    company: Johnson & Johnson
    document_type: 10-K
    fiscal_year: 2022
    attribution: Johnson & Johnson, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/JOHNSON_JOHNSON_2022_10K.pdf
    sha256: dba7d6cc97734abd6dcbc1a6a34f82b5d228e60d0a1a32425a90404fd4d3e290
  - document_id: JOHNSON_JOHNSON_2023Q2_EARNINGS
    company: Johnson & Johnson
    document_type: earnings_release
    fiscal_year: 2023
    attribution: Johnson & Johnson, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/JOHNSON_JOHNSON_2023Q2_EARNINGS.pdf
    sha256: db1f3419d309440e644dc3cdfbb74758e67734dd181e5dbabc7479d0ab92d026
  - document_id: JOHNSON_JOHNSON_2023_8K_dated-2023-08-30
    company: Johnson & Johnson
    document_type: 8-K
    fiscal_year: 2023
    attribution: Johnson & Johnson, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/JOHNSON_JOHNSON_2023_8K_dated-2023-08-30.pdf
    sha256: 0601a4b9f15e4400ced1b2ccb81c309cb66844fbac6b975a76dc490501bea95a
  - document_id: JPMORGAN_2021Q1_10Q
    company: JPMorgan
    document_type: 10-Q
    fiscal_year: 2021
    attribution: JPMorgan, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/JPMORGAN_2021Q1_10Q.pdf
    sha256: 62518c05b02265dc13ca257d9ec0be0aec4449dad53db0c77d93444e7e2cfe97
  - document_id: JPMORGAN_2022Q2_10Q
    company: JPMorgan
    document_type: 10-Q
    fiscal_year: 2022
    attribution: JPMorgan, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/JPMORGAN_2022Q2_10Q.pdf
    sha256: 7d715f552d4eeb6b2a1ea8ae02237b5767306907e761270ac23d74ac5b7e44b5
  - document_id: JPMORGAN_2023Q2_10Q
    company: JPMorgan
    document_type: 10-Q
    fiscal_year: 2023
    attribution: JPMorgan, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/JPMORGAN_2023Q2_10Q.pdf
    sha256: eef2d9c1fdb5dc82be48166487a9e451c8544aec932a01fb06309ea7cd7122f5
  - document_id: KRAFTHEINZ_2019_10K
    company: Kraft Heinz
    document_type: 10-K
    fiscal_year: 2019
    attribution: Kraft Heinz, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/KRAFTHEINZ_2019_10K.pdf
    sha256: df1340e7b002e5f412d4c9073292d0f48a2988fd347d5a4f44d017b9680fbae2
  - document_id: LOCKHEEDMARTIN_2020_10K
    company: Lockheed Martin
    document_type: 10-K
    fiscal_year: 2020
    attribution: Lockheed Martin, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/LOCKHEEDMARTIN_2020_10K.pdf
    sha256: 1e68051a649270779fc5cb68806612a28d7d81288ed75dd37aa1858717bf55a0
  - document_id: LOCKHEEDMARTIN_2021_10K
    company: Lockheed Martin
    document_type: 10-K
    fiscal_year: 2021
    attribution: Lockheed Martin, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/LOCKHEEDMARTIN_2021_10K.pdf
    sha256: d2486265fedea887bcc621f0b2dbb9670e66fe05203e1378b8e650c9564732fb
  - document_id: LOCKHEEDMARTIN_2022_10K
    company: Lockheed Martin
    document_type: 10-K
    fiscal_year: 2022
    attribution: Lockheed Martin, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/LOCKHEEDMARTIN_2022_10K.pdf
    sha256: 9a2317300d0f1e2623ba291fe9ec38fc779c1d1ad989dcfe6f862b77435c6923
  - document_id: MGMRESORTS_2018_10K
    company: MGM Resorts
    document_type: 10-K
    fiscal_year: 2018
    attribution: MGM Resorts, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/MGMRESORTS_2018_10K.pdf
    sha256: 1b540737f91716aaa23b062499e6cab9c51d258e151f37eb8c65646bb588a0da
  - document_id: MGMRESORTS_2020_10K
    company: MGM Resorts
    document_type: 10-K
    fiscal_year: 2020
    attribution: MGM Resorts, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/MGMRESORTS_2020_10K.pdf
    sha256: 98a9a55baf838309d16a730fd63efbcd146be1911b61abb3658b1774f360b099
  - document_id: MGMRESORTS_2022Q4_EARNINGS
    company: MGM Resorts
    document_type: earnings_release
    fiscal_year: 2022
    attribution: MGM Resorts, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/MGMRESORTS_2022Q4_EARNINGS.pdf
    sha256: fe9126b17c3656e50d53741b13cb5fb233d4adaf922e4d84072b1d5e564fbfbd
  - document_id: MGMRESORTS_2022_10K
    company: MGM Resorts
    document_type: 10-K
    fiscal_year: 2022
    attribution: MGM Resorts, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/MGMRESORTS_2022_10K.pdf
    sha256: 130b96c1309c97aaedcabee2fa5d5421e54491e618273bd33c3b1aeddad323ec
  - document_id: MGMRESORTS_2023Q2_10Q
    company: MGM Resorts
    document_type: 10-Q
    fiscal_year: 2023
    attribution: MGM Resorts, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/MGMRESORTS_2023Q2_10Q.pdf
    sha256: 09c02fd40073570ae0826d707674154a9cd55a895e94096a82fcf0a4447ea64d
  - document_id: MICROSOFT_2016_10K
    company: Microsoft
    document_type: 10-K
    fiscal_year: 2016
    attribution: Microsoft, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/MICROSOFT_2016_10K.pdf
    sha256: f3555bd5ea1802770cc8f2a7ca766392e16fe6504f18688db681d852029404dc
  - document_id: MICROSOFT_2023_10K
    company: Microsoft
    document_type: 10-K
    fiscal_year: 2023
    attribution: Microsoft, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/MICROSOFT_2023_10K.pdf
    sha256: e534af371c824aab19b8d01f8bc0e9d1e0a3fb418a33119c5224a53d20a0d37b
  - document_id: NETFLIX_2015_10K
    company: Netflix
    document_type: 10-K
    fiscal_year: 2015
    attribution: Netflix, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/NETFLIX_2015_10K.pdf
    sha256: b22ca874ef08f383bd0b1071677d44f4a242af668f855f00dc9c6d4ac94148e2
  - document_id: NETFLIX_2017_10K
    company: Netflix
    document_type: 10-K
    fiscal_year: 2017
    attribution: Netflix, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/NETFLIX_2017_10K.pdf
    sha256: 981a69bba010dd1709c74ccec9ca26c61635c02a4f22b76345d26021e88077d6
  - document_id: NIKE_2018_10K
    company: Nike
    document_type: 10-K
    fiscal_year: 2018
    attribution: Nike, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/NIKE_2018_10K.pdf
    sha256: 31de66f1e37cabf1785e0ffa66955bf003bf2a9dcf3f4ebe93732d063b7b6ebe
  - document_id: NIKE_2019_10K
    company: Nike
    document_type: 10-K
    fiscal_year: 2019
    attribution: Nike, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/NIKE_2019_10K.pdf
    sha256: 7dbdf1bcbf37dd6d6e694ce95bcb23cd6943d08cc9cd1e5ee9832ed8f7eebdc6
  - document_id: NIKE_2021_10K
    company: Nike
    document_type: 10-K
    fiscal_year: 2021
    attribution: Nike, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/NIKE_2021_10K.pdf
    sha256: 73b54e5e0b1b0b33e51ac314f6d9a9db0bcc286269feb24a3445a5f1ff0f7789
  - document_id: NIKE_2023_10K
    company: Nike
    document_type: 10-K
    fiscal_year: 2023
    attribution: Nike, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/NIKE_2023_10K.pdf
    sha256: 51f5a0fc6ede20de4f5cfdeae8791a57bdd65c95db2ceb263eb120696ff90172
  - document_id: PEPSICO_2021_10K
    company: PepsiCo
    document_type: 10-K
    fiscal_year: 2021
    attribution: PepsiCo, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/PEPSICO_2021_10K.pdf
    sha256: f2c7cf1969c7f6dfc8c0596824e1d6b3cc70f662ee2dd06be84bb27af5635364
  - document_id: PEPSICO_2022_10K
    company: PepsiCo
    document_type: 10-K
    fiscal_year: 2022
    attribution: PepsiCo, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/PEPSICO_2022_10K.pdf
    sha256: 7d8a9f3374e429c58f101319e2da8a0e601a89859e1e4f6854163dd5f8ce6b47
  - document_id: PEPSICO_2023Q1_EARNINGS
    company: PepsiCo
    document_type: earnings_release
    fiscal_year: 2023
    attribution: PepsiCo, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/PEPSICO_2023Q1_EARNINGS.pdf
    sha256: a705483ea6c548a2f67c421bc24ced391a6beb8487600b44b54e9ae2aca1f31c
  - document_id: PEPSICO_2023_8K_dated-2023-05-05
    company: PepsiCo
    document_type: 8-K
    fiscal_year: 2023
    attribution: PepsiCo, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/PEPSICO_2023_8K_dated-2023-05-05.pdf
    sha256: e8591d6f83d810a0f9edfc540a1a21aa6269a6de4c756b5eb808d5dbbea330ed
  - document_id: PEPSICO_2023_8K_dated-2023-05-30
    company: PepsiCo
    document_type: 8-K
    fiscal_year: 2023
    attribution: PepsiCo, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/PEPSICO_2023_8K_dated-2023-05-30.pdf
    sha256: 8e8f99f270b065e105636f54b2684f4c4170b3fc80845ae2f393bf66f3291d2c
  - document_id: PFIZER_2021_10K
    company: Pfizer
    document_type: 10-K
    fiscal_year: 2021
    attribution: Pfizer, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/PFIZER_2021_10K.pdf
    sha256: ff3307d5f633c5dbe59a976f5ff5e086af04ba5a5135f2b6411c89538a22a665
  - document_id: Pfizer_2023Q2_10Q
    company: Pfizer
    document_type: 10-Q
    fiscal_year: 2023
    attribution: Pfizer, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/Pfizer_2023Q2_10Q.pdf
    sha256: bf6c059a1dd71bd56581c94bce650bd85b56de2f4d0a25b45f05804a8bd6684d
  - document_id: ULTABEAUTY_2023Q4_EARNINGS
    company: Ulta Beauty
    document_type: earnings_release
    fiscal_year: 2023
    attribution: Ulta Beauty, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/ULTABEAUTY_2023Q4_EARNINGS.pdf
    sha256: c7df6210a627042e231c9579982648a43f3ff8b630b4020540330c2a85e0d781
  - document_id: VERIZON_2021_10K
    company: Verizon
    document_type: 10-K
    fiscal_year: 2021
    attribution: Verizon, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/VERIZON_2021_10K.pdf
    sha256: f7fcb508f920e3df9a07bc858a6d9f0d3cd1e976a46efe72375c9ffb983822ac
  - document_id: VERIZON_2022_10K
    company: Verizon
    document_type: 10-K
    fiscal_year: 2022
    attribution: Verizon, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/VERIZON_2022_10K.pdf
    sha256: 403d7346e8a059472863d1789527f16e5127a61c2f6c4429012e6227f27576d7
  - document_id: WALMART_2018_10K
    company: Walmart
    document_type: 10-K
    fiscal_year: 2018
    attribution: Walmart, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/WALMART_2018_10K.pdf
    sha256: 661512df698c895a4a5ab3d4ab879fd8ffc8f17a9038e27bcb208401982b6c15
  - document_id: WALMART_2020_10K
    company: Walmart
    document_type: 10-K
    fiscal_year: 2020
    attribution: Walmart, as collected in FinanceBench (Patronus AI)
    url: https://raw.githubusercontent.com/patronus-ai/financebench/cc39aeb4afdf33909ee1412188bf89035950c2eb/pdfs/WALMART_2020_10K.pdf
    sha256: 0f9e2ebc9432caef54fe932ec91ccc6fea3eac89f370073462ae002eabb71a34
