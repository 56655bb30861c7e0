# params.yaml chooses what runs; this file needs no editing.
#
# `stamp` runs every time and writes one small file for each later stage, holding its settings and the
# hashes of its code, weights and inputs. A stage reruns when its stamp or an earlier output changes.
# DVC cannot make a dependency conditional, so `demo`, `bind` and `extract` leave a note where unneeded.
# The role `streams` stands for all of a data set's further streams, whose names only params.yaml knows.

params: [params.yaml]

stages:
  stamp:
    desc: Hash what DVC cannot see by itself.
    cmd: momentgraph stage stamp
    always_changed: true
    meta: {edition: 3}  # tells momentgraph whether this file fits its release
    outs: [data/stamps]

  demo-events:
    foreach: ${events.datasets}
    do: &demo
      desc: Generate videos and a CSV.
      cmd: momentgraph stage demo ${item}
      deps: ["data/stamps/${item}/demo.json"]
      outs: ["data/demo/${item}"]
  demo-grounding: {foreach: "${grounding.datasets}", do: *demo}

  prepare-events:
    foreach: ${events.datasets}
    do: &prepare
      desc: Check the annotations against the videos.
      cmd: momentgraph stage prepare ${item}
      deps:
        - data/stamps/${item}/prepare.json
        - data/demo/${item}
      outs:
        - data/prepared/${item}/annotations.json
        - data/prepared/${item}/videos.json
        - data/prepared/${item}/texts.json
        - data/prepared/${item}/problems.txt
        - data/attempts/${item}/prepare.json
  prepare-grounding: {foreach: "${grounding.datasets}", do: *prepare}

  # Events

  split-events:
    foreach: ${events.datasets}
    do:
      desc: Assign clips to training, validation and test.
      cmd: momentgraph stage split ${item}
      deps:
        - data/stamps/${item}/split.json
        - data/prepared/${item}/annotations.json
      outs: ["data/splits/${item}/splits.json"]

  extract-events:
    matrix: {dataset: "${events.datasets}", role: [visual, streams]}
    <<: &extract
      desc: Encode the videos for one role.
      cmd: momentgraph stage extract ${item.dataset} ${item.role}
      deps:
        - data/stamps/${item.dataset}/extract-${item.role}.json
        - data/prepared/${item.dataset}/videos.json
      outs:
        - data/features/${item.dataset}/${item.role}
        - data/attempts/${item.dataset}/extract-${item.role}.json

  bind:
    foreach: ${events.datasets}
    do:
      desc: Fit bound-audio's map on unlabelled clips.
      cmd: momentgraph stage bind ${item}
      deps:
        - data/stamps/${item}/bind.json
        - data/demo/${item}
        - data/prepared/${item}/videos.json
      outs: ["data/bound/${item}", "data/attempts/${item}/bind.json"]

  extract-audio:
    foreach: ${events.datasets}
    do:
      desc: Encode the sound.
      cmd: momentgraph stage extract ${item} audio
      deps:
        - data/stamps/${item}/extract-audio.json
        - data/prepared/${item}/videos.json
        - data/bound/${item}
      outs: ["data/features/${item}/audio", "data/attempts/${item}/extract-audio.json"]

  embed-events:
    matrix: {dataset: "${events.datasets}", role: [visual, audio]}
    <<: &embed
      desc: Encode the class prompts or sentences, in one role's space.
      cmd: momentgraph stage embed ${item.dataset} ${item.role}
      deps:
        - data/stamps/${item.dataset}/embed-${item.role}.json
        - data/prepared/${item.dataset}/texts.json
      outs: ["data/text/${item.dataset}/${item.role}.safetensors"]

  embed-streams-events:
    foreach: ${events.datasets}
    do: &embed-streams
      desc: The same, in the space of each further stream.
      cmd: momentgraph stage embed ${item} streams
      deps:
        - data/stamps/${item}/embed-streams.json
        - data/prepared/${item}/texts.json
      outs: ["data/text/${item}/streams"]

  train-events:
    matrix: &event-runs {dataset: "${events.datasets}", model: "${events.models}", seed: "${seeds}"}
    <<: &train
      desc: Train, keeping the best epoch on the validation videos.
      cmd: momentgraph stage train ${item.dataset} ${item.model} ${item.seed}
      outs:
        - &model data/models/${item.dataset}/${item.model}/seed-${item.seed}
        - data/curves/${item.dataset}/${item.model}/seed-${item.seed}/metrics.json
      plots:
        - data/curves/${item.dataset}/${item.model}/seed-${item.seed}/plots: {x: step, x_label: epoch}
    deps:
      - &train-stamp data/stamps/${item.dataset}/train-${item.model}.json
      - &annotations data/prepared/${item.dataset}/annotations.json
      - &splits data/splits/${item.dataset}/splits.json
      - &visual data/features/${item.dataset}/visual
      - &audio data/features/${item.dataset}/audio
      - &visual-text data/text/${item.dataset}/visual.safetensors
      - &audio-text data/text/${item.dataset}/audio.safetensors
      - &streams data/features/${item.dataset}/streams
      - &streams-text data/text/${item.dataset}/streams

  evaluate-events:
    matrix: *event-runs
    <<: &evaluate
      desc: Score the saved model on the validation split and every test split.
      cmd: momentgraph stage evaluate ${item.dataset} ${item.model} ${item.seed}
      outs:
        - data/scores/${item.dataset}/${item.model}/seed-${item.seed}/predictions.json
        - data/scores/${item.dataset}/${item.model}/seed-${item.seed}/details
      metrics:  # `dvc exp show` keeps this order
        - data/scores/${item.dataset}/${item.model}/seed-${item.seed}/validation.json
        - data/scores/${item.dataset}/${item.model}/seed-${item.seed}/metrics.json
    deps:
      - &evaluate-stamp data/stamps/${item.dataset}/evaluate-${item.model}.json
      - *model
      - *annotations
      - *splits
      - *visual
      - *audio
      - *visual-text
      - *audio-text
      - *streams
      - *streams-text

  # Grounding

  parse:
    foreach: ${grounding.datasets}
    do:
      desc: Find each sentence's lemmas, compositions and frames.
      cmd: momentgraph stage parse ${item}
      deps:
        - data/stamps/${item}/parse.json
        - data/prepared/${item}/annotations.json
      outs: ["data/parsed/${item}.json"]

  split-grounding:
    foreach: ${grounding.datasets}
    do:
      desc: Assign queries to training, validation and test, and audit the result.
      cmd: momentgraph stage split ${item}
      deps:
        - data/stamps/${item}/split.json
        - data/prepared/${item}/annotations.json
        - data/parsed/${item}.json
      outs:
        - data/splits/${item}/splits.json
        - data/splits/${item}/audit.json

  extract-grounding:
    matrix: {dataset: "${grounding.datasets}", role: [visual, audio, actions, objects, streams]}
    <<: *extract

  embed-grounding:
    matrix: {dataset: "${grounding.datasets}", role: [visual, audio]}
    <<: *embed

  embed-streams-grounding: {foreach: "${grounding.datasets}", do: *embed-streams}

  words:
    foreach: ${grounding.datasets}
    do:
      desc: Look up the words of the queries and of the detectors' labels.
      cmd: momentgraph stage words ${item}
      deps:
        - data/stamps/${item}/words.json
        - data/parsed/${item}.json
        - data/features/${item}/actions
        - data/features/${item}/objects
      outs: ["data/words/${item}.safetensors"]

  train-grounding:
    matrix: &grounding-runs {dataset: "${grounding.datasets}", model: "${grounding.models}", seed: "${seeds}"}
    <<: *train
    deps:
      - *train-stamp
      - *annotations
      - *splits
      - *visual
      - *visual-text
      - *audio
      - *audio-text
      - *streams
      - *streams-text
      - &actions data/features/${item.dataset}/actions
      - &objects data/features/${item.dataset}/objects
      - &parses data/parsed/${item.dataset}.json
      - &words data/words/${item.dataset}.safetensors

  evaluate-grounding:
    matrix: *grounding-runs
    <<: *evaluate
    deps: [*evaluate-stamp, *model, *annotations, *splits, *visual, *visual-text, *audio, *audio-text,
           *streams, *streams-text, *actions, *objects, *parses, *words]

  blind:
    foreach: ${grounding.datasets}
    do:
      desc: Score the baselines that never see the video.
      cmd: momentgraph stage blind ${item}
      deps:
        - data/stamps/${item}/blind.json
        - data/prepared/${item}/annotations.json
        - data/splits/${item}/splits.json
        - data/parsed/${item}.json
        - data/features/${item}/visual
        - data/features/${item}/audio
        - data/features/${item}/streams
        - data/features/${item}/actions
        - data/features/${item}/objects
        - data/text/${item}/visual.safetensors
        - data/text/${item}/audio.safetensors
        - data/text/${item}/streams
        - data/words/${item}.safetensors
      outs: ["data/scores/${item}/blind.json"]

  report:
    desc: Write the tables and the page.
    cmd: momentgraph stage report
    # One stage cannot list a matrix's outputs, so this one depends on their folders.
    deps: [data/stamps/report.json, data/scores, data/curves, data/splits, data/prepared]
    outs: [data/report]
