# OV-AVEBench, with the encoder of HSCHG's paper. See docs/benchmarks/ov-avebench.md.
task: events
corpora: [OV-AVEBench, VGGSound]
metrics: [acc, seg, eve, avg]
annotations:
  - &source
    repository: jasongief/OV-AVEL
    commit: b5fe1d685d0c6d0d6fd80312b5ccde79f9b73ea6
    path: meta_anno_files/ovave_dataset_meta.csv
    sha256: be11b74e67ffcfe4eaabd8ea0f6959bc0c4c359c23030face76895b62437b477
  - <<: *source
    path: meta_anno_files/released_ovavel_dataset_anno.json
    sha256: c6d4c368958a1ed7595ac59e5d371dff52cf144a1f88b1e0269ac9b59f025b34
roles: {visual: imagebind, audio: imagebind}
