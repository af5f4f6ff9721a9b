# From downloading PDMX to an assessed recogniser: `cd pipelines/pdmx && dvc repro`. It needs a GPU.
# Downloads and shards stay out of DVC's cache, which would hold a second copy of them.
stages:
  prepare:
    desc: Note the code, recipes and checkpoints that each stage uses. One that has changed reruns its stage.
    cmd: rastrum prepare
    always_changed: true
    outs:
      - data/fingerprints

  fetch:
    foreach: ${build.sources}
    do:
      cmd: rastrum fetch ${key} -o ${item.path}
      deps:
        - data/fingerprints/fetch
      outs:
        - ${item.path}:
            persist: true
            cache: false

  ingest:
    foreach: ${build.sources}
    do:
      cmd: rastrum ingest ${key} --params params.yaml --cache data/ingested
      deps:
        - data/fingerprints/ingest
        - ${item.path}
      params:
        - build.sources.${key}
      outs:
        - data/ingested/${key}:
            persist: true
            cache: false

  build:
    cmd: rastrum build --params params.yaml --cache data/ingested -o data/corpus
    deps:
      - data/fingerprints/build
      - data/ingested
    params:
      - build
    outs:
      - data/corpus:
          persist: true
          cache: false

  detector:
    cmd: rastrum detector data/corpus --labels ../../annotation/labels -o outputs/detector --params params.yaml
    deps:
      - data/fingerprints/detector
      - data/corpus/pages
      - ../../annotation/labels
    params:
      - detector
    outs:
      - outputs/detector/detector.onnx
    metrics:
      - outputs/detector/metrics.json:
          cache: false

  tokenizer:
    cmd: rastrum tokenizer data/corpus -o outputs/tokenizer --params params.yaml
    deps:
      - data/fingerprints/tokenizer
      - data/corpus/data
    params:
      - tokenizer
    outs:
      - outputs/tokenizer/tokenizer.json

  train:
    cmd: rastrum train data/corpus --tokenizer outputs/tokenizer/tokenizer.json -o outputs/recogniser --params params.yaml
    deps:
      - data/fingerprints/train
      - data/corpus/data
      - outputs/tokenizer/tokenizer.json
    params:
      - train
    outs:
      - outputs/recogniser/model.pt

  assess:
    cmd: rastrum assess outputs/recogniser/model.pt data/corpus -o outputs/evaluation --params params.yaml
    deps:
      - data/fingerprints/assess
      - outputs/recogniser/model.pt
      - data/corpus/data
    params:
      - assess
    outs:
      - outputs/evaluation/report.html
      - outputs/evaluation/predictions.jsonl
    metrics:
      - outputs/evaluation/metrics.json:
          cache: false
