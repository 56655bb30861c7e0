# AVE. See docs/benchmarks/events.md.
task: events
corpora: [AVE, AudioSet]
metrics: [acc]
annotations:
  - &source
    repository: YapengTian/AVE-ECCV18
    commit: 93f843fed72fb17394df76330df958b0c2dbde76
    path: data/Annotations.txt
    sha256: 0d24a9ec5cd4ceb779ebd83d74e83ec8e55c5e468cede3f320fb57346c9dd321
  - <<: *source
    path: data/train_order.h5
    sha256: a216fcdd02782ba9d10c9ea79116120eb3be467740e58290e1b340d42a590456
  - <<: *source
    path: data/val_order.h5
    sha256: 5692aec0efb30e4efa49a867a902c1993b4c88a7d3ec19879349e540e7a5d9ca
  - <<: *source
    path: data/test_order.h5
    sha256: f9bb79defc1f784ca5dda9cdd3ee52af6d24ccb399a1cfab6bf0d373f5681076
