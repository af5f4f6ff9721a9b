# The main pipeline: docs/tutorial.md explains it. Each stage is one command, with its section of params.yaml.
stages:
  starter:
    desc: Copy the starter scores from the installed music21 corpus.
    cmd: rastrum starter -o data/starter
    deps:
      - src/rastrum/corpus/sources/starter.py
    outs:
      - data/starter

  ingest:
    foreach: ${build.sources}
    do:
      desc: Parse one source into the score model.
      cmd: rastrum ingest ${key} --params params.yaml --cache data/ingested
      deps:
        - ${item.path}
        - src/rastrum/notation
        - src/rastrum/corpus
      params:
        - build.sources.${key}
      outs:
        - data/ingested/${key}:
            persist: true

  build:
    desc: Engrave, label and audit the scores, and write Parquet shards.
    cmd: rastrum build --params params.yaml --cache data/ingested -o data/corpus
    deps:
      - data/ingested
      - ${build.styles}
      - ${build.variations}
      - src/rastrum/notation
      - src/rastrum/imaging/crops.py
      - src/rastrum/engraving
      - src/rastrum/corpus
    params:
      - build
    outs:
      - data/corpus:
          persist: true

  detector:
    desc: Fine-tune the detector of systems and staves.
    cmd: rastrum detector data/corpus --labels annotation/labels -o outputs/detector --params params.yaml
    deps:
      - data/corpus/pages
      - annotation/labels
      - ${detector.degradation}
      - src/rastrum/imaging
      - src/rastrum/layout
    params:
      - detector
    outs:
      - outputs/detector/detector.onnx
    metrics:
      - outputs/detector/metrics.json

  tokenizer:
    desc: Learn the tokenizer from the labels of the train split.
    cmd: rastrum tokenizer data/corpus -o outputs/tokenizer --params params.yaml
    deps:
      - data/corpus/data
      - src/rastrum/tokenization
    params:
      - tokenizer
    outs:
      - outputs/tokenizer/tokenizer.json

  train:
    desc: Train or fine-tune the recogniser. What an interrupted run resumes from is not an output, so DVC leaves it alone.
    cmd: rastrum train data/corpus --tokenizer outputs/tokenizer/tokenizer.json -o outputs/recogniser --params params.yaml
    deps:
      - data/corpus/data
      - outputs/tokenizer/tokenizer.json
      - transforms/degradations/strips.yaml
      - src/rastrum/imaging/crops.py
      - src/rastrum/imaging/degradation.py
      - src/rastrum/imaging/effects
      - src/rastrum/recognition/model
      - src/rastrum/recognition/recogniser.npz
      - src/rastrum/recognition/training
    params:
      - train
    outs:
      - outputs/recogniser/model.pt
      - outputs/recogniser/curves/plots
    metrics:
      - outputs/recogniser/curves/metrics.json

  tune:
    desc: Pick the decoding settings on the validation split.
    cmd: rastrum tune outputs/recogniser/model.pt data/corpus -o outputs/tuning --params params.yaml
    deps:
      - outputs/recogniser/model.pt
      - data/corpus/data
      - src/rastrum/recognition/reading
      - src/rastrum/evaluation
    params:
      - tune
    outs:
      - outputs/tuning/decoding.yaml
      - outputs/tuning/trials.json

  assess:
    desc: Read the test split, score it with OMR-NED, and write the report.
    cmd: rastrum assess outputs/recogniser/model.pt data/corpus -o outputs/evaluation --params params.yaml --decoding outputs/tuning/decoding.yaml
    deps:
      - outputs/tuning/decoding.yaml
      - outputs/recogniser/model.pt
      - data/corpus/data
      - src/rastrum/notation
      - src/rastrum/recognition/model
      - src/rastrum/recognition/reading
      - src/rastrum/evaluation
    params:
      - assess
    outs:
      - outputs/evaluation/report.html
      - outputs/evaluation/predictions.jsonl
      - outputs/evaluation/plots
    metrics:
      - outputs/evaluation/metrics.json

  choose:
    desc: Read whole pages with the starting and the new model, and hand over the better.
    cmd: rastrum choose outputs/recogniser/model.pt data/corpus -o outputs/chosen --params params.yaml --detector outputs/detector/detector.onnx --decoding outputs/tuning/decoding.yaml
    deps:
      - outputs/recogniser/model.pt
      - outputs/detector/detector.onnx
      - outputs/tuning/decoding.yaml
      - data/corpus/data
      - data/corpus/pages
      - src/rastrum/evaluation
    params:
      - choose
      - train.start_from
    outs:
      - outputs/chosen/recogniser.model
      - outputs/chosen/report.html
      - outputs/chosen/results.json
    metrics:
      - outputs/chosen/metrics.json

plots:
  - outputs/recogniser/curves/plots/metrics:
      x: step
  - outputs/evaluation/plots/edits_by_kind.json:
      template: bar_horizontal_sorted
      title: Edits by kind of error
      x: edits
      y: kind
  - outputs/evaluation/plots/systems_by_error.json:
      template: bar_horizontal
      title: Systems by OMR-NED
      x: systems
      y: omr_ned
