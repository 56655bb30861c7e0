# UnAV-100, from a copy in a pull request to its makers' repository. See docs/benchmarks/events.md.
task: events
corpora: [UnAV-100, VGGSound]
metrics: [event_map_0.5, event_map_0.6, event_map_0.7, event_map_0.8, event_map_0.9, event_map]
annotations:
  - repository: ttgeng233/UnAV
    commit: 60144ed39473b2b54dc38d7412bc073280a7cd00
    path: data/unav100_annotations.json
    sha256: 2fdfc587ad36fc405496b5520d967b5df54b2d82027d16d69e968b5cf04d3dba
clipping: stated
