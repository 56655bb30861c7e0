# TACoS, from 2D-TAN's copy. See docs/benchmarks/grounding.md.
task: grounding
corpora: [TACoS, MPII Cooking]
metrics: [r1_0.3, r1_0.5, r1_0.7, miou]
annotations:
  - &source
    repository: microsoft/VideoX
    commit: 1744b2159c3d11694f94dab4fcde8660c685e79a
    path: 2D-TAN/data/TACoS/train.json
    sha256: ee5e1527885122f0d3cf1dbfcf0efb0de0c54f8290937fe3ff8b5844742112e9
  - <<: *source
    path: 2D-TAN/data/TACoS/val.json
    sha256: f8f350e5727e8c0ab3ca2a5d4df93027dcd0546aebe8e2087ae220c850db59fe
  - <<: *source
    path: 2D-TAN/data/TACoS/test.json
    sha256: 1c64c8a5ada2b812ee7e230d1577139c5ee8e1e5d9ae2141479c980a0c3fb847
clipping: stated
