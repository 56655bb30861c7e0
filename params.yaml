# What runs. An empty list turns a task off. docs/pipeline.md lists every setting.
events:
  datasets: [demo-events]
  models: [background, training-free, centred, fine-tuned, hschg, hschg-plus]
grounding:
  datasets: [demo-grounding]
  models: [constant, similarity, visa, visa-plus]
seeds: [0]

# Only the data sets listed above are used. Each names its own extractor for each role.
datasets:
  demo-events:
    demo: {videos: 400}
    visual: xclip
    audio: bound-audio
    # For a few hundred videos. Without these, a model has its paper's settings.
    model_defaults: &small-data
      fine-tuned: {epochs: 20, learning_rate: 3.0e-4, visual_scale: 20}
      hschg: {learning_rate: 1.0e-4, visual_scale: 20}
      visa: {epochs: 15, learning_rate: 1.0e-3, width: 128}
      visa-assl: {epochs: 15, learning_rate: 1.0e-3, width: 128}
  demo-grounding:
    demo: {videos: 240}
    visual: xclip
    actions: shape-labels
    objects: shape-labels
    model_defaults: *small-data

  # For your own footage, set both paths and list the name above.
  my-events:
    videos: path/to/videos
    annotations: path/to/events.csv  # video, start, end, label, and optionally split
    visual: imagebind
    audio: imagebind
    model_defaults: *small-data
  my-grounding:
    videos: path/to/videos
    annotations: path/to/sentences.csv  # video, start, end, sentence, and optionally split
    visual: xclip
    actions: xclip
    objects: detr
    model_defaults: *small-data

  # The papers' benchmarks and settings. docs/benchmarks says what to fetch.
  ov-avebench: {preset: ov-avebench, videos: path/to/ovave_dataset_preprocessed}
  charades-cg: {preset: charades-cg, videos: path/to/Charades_v1_480}
  activitynet-cg: {preset: activitynet-cg, videos: path/to/activitynet}

# Changes to a built-in extractor, such as `imagebind: {weights: PATH}`, or a new name with a `base`.
extractors:
  detr: {short_side: 320}  # the checkpoint's own 800 finds smaller objects, at five times the cost
  shape-labels:
    base: xclip
    actions: [sliding, bouncing, wobbling, growing, resting]
    objects: [circle, square, triangle, star, heart, red, orange, yellow, green, blue, purple, nothing]

# The same for models, on every data set: `hschg: {epochs: 5}`, or `shallow: {base: hschg, layers: 1}`.
models: {}
