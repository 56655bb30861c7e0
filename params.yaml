# What runs. An empty list turns a task off. docs/pipeline.md lists every setting.
events:
  datasets: [demo-events]
  models: [background, training-free, fine-tuned, hschg]
grounding:
  datasets: [demo-grounding]
  models: [constant, similarity, visa]
seeds: [0]

# Only the data sets listed above are used. Each names its own extractor for each role.
datasets:
  demo-events:
    demo: {videos: 400}
    visual: xclip
    audio: bound-audio
  demo-grounding:
    demo: {videos: 240}
    visual: xclip
    actions: shape-labels
    objects: shape-labels
  # For your own footage, set both paths and list the name above.
  my-events:
    videos: path/to/videos
    annotations: path/to/events.csv  # video, start, end, label, and optionally split
    visual: imagebind
    audio: imagebind
  my-grounding:
    videos: path/to/videos
    annotations: path/to/sentences.csv  # video, start, end, sentence, and optionally split
    visual: xclip
    actions: xclip
    objects: detr

# Changes to a built-in extractor, or a new name with a `base`.
extractors:
  imagebind:
    weights: weights/imagebind_huge.pth
  shape-labels:
    base: xclip
    actions: [sliding, bouncing, wobbling, growing, resting]
    objects: [circle, square, triangle, star, heart, red, orange, yellow, green, blue, purple, nothing]

# The same for models. These settings suit a few hundred videos; without them, a model has its paper's.
models:
  fine-tuned: {epochs: 20, learning_rate: 3.0e-4, visual_scale: 20}
  hschg: {epochs: 20, learning_rate: 1.0e-4, visual_scale: 20}
  visa: {epochs: 15, learning_rate: 1.0e-3, width: 128}
