# Charades-CD. See docs/benchmarks/grounding.md.
task: grounding
corpora: [Charades]
metrics: [r1_0.3, r1_0.5, r1_0.7]
annotations:
  - &source
    repository: yytzsy/grounding_changing_distribution
    commit: 83b07d484104e2b5a33da9e17352aeabcc10fe5a
    path: Charades-CD/charades_train.json
    sha256: e8bd49b87d6e166ba349035136396fa4bb3fbc8f85f9612544215624c7042651
  - <<: *source
    path: Charades-CD/charades_val.json
    sha256: 05d451cbf0cc6441405d071440915974c52ea820a2627c8be4a6bbfff88cce3e
  - <<: *source
    path: Charades-CD/charades_test_iid.json
    sha256: c75e4393425a21842abc6d5f75deb5ee64c54d38148bcd4adac7417099b82566
  - <<: *source
    path: Charades-CD/charades_test_ood.json
    sha256: a73847ada163bfcbbad2f616311098e6139b63ca6f93f537ca41b01b81961166
clipping: none
