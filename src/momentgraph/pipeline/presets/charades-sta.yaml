# Charades-STA, from 2D-TAN's copy. See docs/benchmarks/grounding.md.
task: grounding
corpora: [Charades]
metrics: [r1_0.5, r1_0.7, miou]
annotations:
  - &source
    repository: microsoft/VideoX
    commit: 1744b2159c3d11694f94dab4fcde8660c685e79a
    path: 2D-TAN/data/Charades-STA/charades_sta_train.txt
    sha256: 47ec9b6b488fca753373d9cc29b07a959f7237a922cb29463cd088cd6198e805
  - <<: *source
    path: 2D-TAN/data/Charades-STA/charades_sta_test.txt
    sha256: fab341679c20b0917173dcffffde367a71113fe63f3a645558cef2ebfbfefb55
  - <<: *source
    path: 2D-TAN/data/Charades-STA/Charades_v1_train.csv
    sha256: 59273c6dc2139ec7eb95b980fd26bc8529774b1ede0602f6ca90b546ed12f0fc
  - <<: *source
    path: 2D-TAN/data/Charades-STA/Charades_v1_test.csv
    sha256: 8b8b207b55fb95b949018027f69d83bd46cd844d15834f8f592ee8e7446173eb
clipping: stated
