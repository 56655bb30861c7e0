# LLP's audio-visual events. See docs/benchmarks/events.md.
task: events
corpora: [LLP, AudioSet]
metrics: [llp_seg, llp_eve]
annotations:
  - &source
    repository: YapengTian/AVVP-ECCV20
    commit: fde56118f2c2e7c19188dfefa2569a37b70054fe
    path: data/AVVP_train.csv
    sha256: bbeb83e8af46a85075216b213d3464f92dd4ab71468c852ae454b82cc745c0a4
  - <<: *source
    path: data/AVVP_val_pd.csv
    sha256: 1811813b54c5f43c3be0a97bd0971cfb8a93818ca7b3ab96cdc7f4ac37ef37a6
  - <<: *source
    path: data/AVVP_test_pd.csv
    sha256: 3f7a2b040e3b67c15d08efef25002bf8c5b2320f11049eb99ae0eb2d62f8eb9b
  - <<: *source
    path: data/AVVP_eval_audio.csv
    sha256: d5435664668bec6e7eafb39059d2f424ed2682f6b55395262fc3cb691b7d0778
  - <<: *source
    path: data/AVVP_eval_visual.csv
    sha256: e2274af694f3f27e38b840e0cd91a9d8d9ac85280f193e90828d26b22db69abe
