# ActivityNet Captions, from 2D-TAN's copy. See docs/benchmarks/grounding.md.
task: grounding
corpora: [ActivityNet]
metrics: [r1_0.3, r1_0.5, r1_0.7, miou]
annotations:
  - &source
    repository: microsoft/VideoX
    commit: 1744b2159c3d11694f94dab4fcde8660c685e79a
    path: 2D-TAN/data/ActivityNet/train.json
    sha256: 704536b2779011c1a729c927ae30e39ea9c90c38557836bbe969499917243d69
  - <<: *source
    path: 2D-TAN/data/ActivityNet/val.json
    sha256: 466aaccb9ebe45c6db4c98488a4ddbeb5b22faffe62e1bbce81222c14fc29e1c
    published_as: val_1.json
  - <<: *source
    path: 2D-TAN/data/ActivityNet/test.json
    sha256: 08fe56568bc92dd02a6150fe1094457a5f2ac72975b8778a922bc9a65aa7f0e9
    published_as: val_2.json
clipping: stated
roles: {visual: i3d, actions: i3d}
