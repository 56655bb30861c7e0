# ActivityNet-CD. See docs/benchmarks/grounding.md.
task: grounding
corpora: [ActivityNet]
metrics: [r1_0.3, r1_0.5, r1_0.7]
annotations:
  - &source
    repository: yytzsy/grounding_changing_distribution
    commit: 83b07d484104e2b5a33da9e17352aeabcc10fe5a
    path: ActivityNet-CD/anet_val.json
    sha256: 4f772595ac7717f7b269f7b71dac5cbe7308159fbea5f8946e4aadae27fadbef
  - <<: *source
    path: ActivityNet-CD/anet_test_iid.json
    sha256: 8b281eee04bc61f9282445d4ec343f647c54024e66e50d657a7d440584004c5b
  - <<: *source
    path: ActivityNet-CD/anet_test_ood.json
    sha256: a374c9992b1c8940070e00aec0e5d9e12fe3888e03ccc60d2db41c4baec8b5da
  - <<: *source
    path: ActivityNet-CD/anet_train.json
    sha256: null
    git_blob: f4fc9e88daeee3d71f03f03c083c77d6f19bf7cb
clipping: none
roles: {visual: i3d, actions: i3d}
