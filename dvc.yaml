# The main pipeline: docs/tutorial.md explains it. Each stage is one command, with its section of params.yaml.
stages:
  prepare:
    desc: Note the code, recipes and checkpoints that each stage uses. One that has changed reruns its stage.
    cmd: rastrum prepare
    always_changed: true
    outs:
      - data/fingerprints
      - data/scans/corpora.txt # names the outputs of `pair`, of which there may be none

  ingest:
    foreach: ${build.sources}
    do:
      desc: Parse one source into the score model.
      cmd: rastrum ingest ${key} --params params.yaml --cache data/ingested
      deps:
        - data/fingerprints/ingest
        - ${item.path}
      params:
        - build.sources.${key}
      outs:
        - data/ingested/${key}:
            persist: true

  build:
    desc: Engrave, label and audit the scores, and write Parquet shards.
    cmd: rastrum build --params params.yaml --cache data/ingested -o data/corpus
    deps:
      - data/fingerprints/build
      - data/ingested
    params:
      - build
    outs:
      - data/corpus:
          persist: true

  pair:
    foreach: ${scans}
    do:
      desc: Label the systems of one folder of scans, from their scores or by reading them.
      cmd: rastrum pair "${item}" --params params.yaml -o data/scans/${key}
      deps:
        - data/fingerprints/pair
        - ${item}
      params:
        - pair
      outs:
        - data/scans/${key}

  detector:
    desc: Fine-tune the detector of systems and staves.
    cmd: rastrum detector data/corpus --labels annotation/labels -o outputs/detector --params params.yaml
    deps:
      - data/fingerprints/detector
      - data/corpus/pages
      - annotation/labels
    params:
      - detector
    outs:
      - outputs/detector/detector.onnx
      - outputs/detector/metrics.json

  train:
    desc: Train or fine-tune the recogniser. What an interrupted run resumes from is not an output, so DVC leaves it alone.
    cmd: rastrum train data/corpus $(cat data/scans/corpora.txt) --learn-tokenizer -o outputs/recogniser --params params.yaml
    deps:
      - data/fingerprints/train
      - data/corpus/data
      - data/scans
    params:
      - tokenizer
      - train
    outs:
      - outputs/recogniser/model.pt
      - outputs/recogniser/curves

  tune:
    desc: Pick the decoding settings on the validation split.
    cmd: rastrum tune outputs/recogniser/model.pt data/corpus $(cat data/scans/corpora.txt) -o outputs/tuning --params params.yaml
    deps:
      - data/fingerprints/tune
      - outputs/recogniser/model.pt
      - data/corpus/data
      - data/corpus/pages
      - data/scans
    params:
      - tune
    outs:
      - outputs/tuning/decoding.yaml
      - outputs/tuning/trials.json
      - outputs/tuning/tuned.model

  assess:
    desc: List the errors of the new model on the test split, system by system.
    cmd: rastrum assess outputs/recogniser/model.pt data/corpus -o outputs/evaluation --params params.yaml --decoding outputs/tuning/decoding.yaml
    deps:
      - data/fingerprints/assess
      - outputs/tuning/decoding.yaml
      - outputs/recogniser/model.pt
      - data/corpus/data
    params:
      - assess
    outs:
      - outputs/evaluation/report.html
      - outputs/evaluation/predictions.jsonl
      - outputs/evaluation/plots
      - outputs/evaluation/metrics.json

  choose:
    desc: Read whole pages with the starting and the new model, and hand over the better.
    cmd: rastrum choose outputs/tuning/tuned.model data/corpus $(cat data/scans/corpora.txt) -o outputs/chosen --params params.yaml --detector outputs/detector/detector.onnx --decoding outputs/tuning/decoding.yaml
    deps:
      - data/fingerprints/choose
      - outputs/tuning/tuned.model
      - outputs/detector/detector.onnx
      - outputs/tuning/decoding.yaml
      - data/corpus/data
      - data/corpus/pages
      - data/scans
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
