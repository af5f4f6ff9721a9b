# From openly licensed scores to the shipped recogniser: `cd pipelines/release && dvc repro`.
# Downloads and shards stay out of DVC's cache, which would hold a second copy of them.
stages:
  fetch:
    foreach: [openscore-lieder, openscore-quartets, chopin-first-editions, olimpic-lists]
    do:
      cmd: rastrum fetch ${item} -o data/sources/${item}
      outs:
        - data/sources/${item}:
            persist: true
            cache: false

  select:
    foreach: [openewld, openscore-orchestra, polish-scores, open-hymnal]
    do:
      cmd:
        - rastrum fetch ${item} -o data/downloads/${item}
        - python select_scores.py ${item} data/downloads/${item} data/sources/${item}
      deps:
        - select_scores.py
      outs:
        - data/sources/${item}:
            cache: false

  build:
    cmd: rastrum build --params params.yaml -o data/corpus --seed ${leg}
    deps:
      - data/sources
      - validation-works
      - ../../transforms/styles
      - ${build.variations}
    params:
      - build
    outs:
      - data/corpus:
          persist: true
          cache: false

  tokenizer:
    cmd: rastrum tokenizer data/corpus -o outputs/tokenizer --params params.yaml
    deps:
      - data/corpus/data
    params:
      - tokenizer
    outs:
      - outputs/tokenizer/tokenizer.json

  train:
    cmd: rastrum train data/corpus --tokenizer outputs/tokenizer/tokenizer.json -o outputs/recogniser --params params.yaml --seed ${leg}
    deps:
      - data/corpus/data
      - outputs/tokenizer/tokenizer.json
      - ../../transforms/degradations/strips.yaml
      - ../../src/rastrum/recognition/recogniser.npz
    params:
      - train
    outs:
      - outputs/recogniser/model.pt

  export:
    desc: Copy this to src/rastrum/recognition/ when it is clearly better than the file that is there.
    cmd: rastrum export outputs/recogniser/model.pt -o outputs/recogniser.npz
    deps:
      - outputs/recogniser/model.pt
    outs:
      - outputs/recogniser.npz

  lettering:
    desc: The reader of text lines. Copy it to src/rastrum/lettering/ when it is clearly better.
    cmd: rastrum lettering data/corpus -o outputs/reader.onnx
    deps:
      - data/corpus/data
      - ../../transforms/degradations/strips.yaml
      - ../../transforms/variations/varied.yaml
    outs:
      - outputs/reader.onnx

  tune:
    cmd: rastrum tune outputs/recogniser.npz data/corpus -o outputs/tuning --params params.yaml
    deps:
      - outputs/recogniser.npz
      - data/corpus/data
    params:
      - tune
    outs:
      - outputs/tuning/decoding.yaml
      - outputs/tuning/trials.json

  assess:
    cmd: rastrum assess outputs/recogniser.npz data/corpus -o outputs/evaluation --params params.yaml --decoding outputs/tuning/decoding.yaml
    deps:
      - outputs/recogniser.npz
      - outputs/tuning/decoding.yaml
      - data/corpus/data
    params:
      - assess
    outs:
      - outputs/evaluation/report.html
      - outputs/evaluation/predictions.jsonl
    metrics:
      - outputs/evaluation/metrics.json:
          cache: false
