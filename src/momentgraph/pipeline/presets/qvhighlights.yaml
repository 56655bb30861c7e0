# QVHighlights' moment retrieval. See docs/benchmarks/grounding.md.
task: grounding
corpora: [QVHighlights]
metrics: [r1_0.5, r1_0.7, map_0.5, map_0.75, map]
annotations:
  - &source
    repository: jayleicn/moment_detr
    commit: b7e553ac3b0c898ee6b85e03ee507c064eab89ca
    path: data/highlight_train_release.jsonl
    sha256: fd28404187468f57cf99242be2963127dc9b4aef26c7de3cb9469569801f2625
  - <<: *source
    path: data/highlight_val_release.jsonl
    sha256: f668a1eaea156ec5315e14718999cea043a8cf948d3cafbd8e8d655318c3cd02
  - <<: *source
    path: data/highlight_test_with_gt.jsonl
    sha256: bd50ec6bb5dd3f72571126ba5fdc7418efdd9219a9487984e483a02e2ce5d493
clipping: stated
split: {report_val: true}  # papers report both val and test
