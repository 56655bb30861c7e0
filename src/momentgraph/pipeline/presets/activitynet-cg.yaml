# ActivityNet-CG, with the settings of VISA's paper. See docs/benchmarks/activitynet-cg.md.
task: grounding
corpora: [ActivityNet]
metrics: [r1_0.5, r1_0.7, miou]
annotations:
  - &source
    repository: YYJMJC/Compositional-Temporal-Grounding
    commit: 2372337e9166b8e26b83ce936a8474c6ae127290
    path: ActivityNet_CG/train.json
    sha256: 31a6e0aa938f1f0d469bcb8d5492de7f9e9f77f74ba5676772db052057e26102
  - <<: *source
    path: ActivityNet_CG/test_trivial.json
    sha256: 32c4d12ff1cdf35f4b48cf4d93bbb2c71beb802d693f57e0afc90347aaa937a4
  - <<: *source
    path: ActivityNet_CG/novel_composition.json
    sha256: d44d2c456974a4661bf14008d6316926e3b04d7ab9d48ed694861dc28602fe1b
  - <<: *source
    path: ActivityNet_CG/novel_word.json
    sha256: 74e071738ece6d75ab1237c04a9a8cdebc939d3d65b015181596a84ae14f782c
roles: {visual: i3d, actions: i3d, objects: faster-rcnn}
split: {source: published}
extractors:
  i3d: {step_seconds: &segment 1.0666666666666667}  # 32 frames, at 30 a second
  faster-rcnn: {step_seconds: *segment}
  # The paper's visual stream, for those who have it: `visual: c3d`, with `clips_per_segment: 4`.
  c3d: {base: imported, path: !weights sub_activitynet_v1-3.c3d.hdf5, trained_on: [Sports-1M]}
models:
  visa: &visa {segment_seconds: *segment, clips_per_segment: 1}  # I3D gives one vector for a segment
  visa-assl: *visa
parser: {name: srl-bert, weights: !weights structured-prediction-srl-bert.2020.12.15.tar.gz}
word_vectors: {name: glove, weights: !weights glove.840B.300d.zip}
