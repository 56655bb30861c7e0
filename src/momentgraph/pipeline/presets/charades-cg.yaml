# Charades-CG, with the settings of VISA's paper. See docs/benchmarks/charades-cg.md.
task: grounding
corpora: [Charades]
metrics: [r1_0.5, r1_0.7, miou]
annotations:
  - &source
    repository: YYJMJC/Compositional-Temporal-Grounding
    commit: 2372337e9166b8e26b83ce936a8474c6ae127290
    path: Charades-CG/train.json
    sha256: c66556077d8b6a1fd7ee91641f994cd1341c11adfa4fc078434c9fe7a4b93d8d
  - <<: *source
    path: Charades-CG/test_trivial.json
    sha256: 45eec9d3c46187235309344ab937a065b409cbdc3f3f9d926da6fd05302d822d
  - <<: *source
    path: Charades-CG/novel_composition.json
    sha256: c92beda2c861bb0da356d94bba131d49e20a59d893d6e182bda1ee68a852514d
  - <<: *source
    path: Charades-CG/novel_word.json
    sha256: f3ccd59c9f18e221028138faaf9bdddb5215e2550215ca62c8f24659168eb7f3
roles: {visual: i3d, actions: i3d, objects: faster-rcnn}
split: {source: published}
extractors:
  i3d: {step_seconds: &segment 1.3333333333333333}  # 32 frames, at 24 a second
  faster-rcnn: {step_seconds: *segment}
models:
  visa: &visa {segment_seconds: *segment, clips_per_segment: 1}  # I3D gives one vector for a segment
  visa-assl: *visa
parser: {name: srl-bert, weights: !weights structured-prediction-srl-bert.2020.12.15.tar.gz}
word_vectors: {name: glove, weights: !weights glove.840B.300d.zip}
