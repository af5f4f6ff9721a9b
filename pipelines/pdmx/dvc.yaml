# From downloading PDMX to LEGATO 2 and its scores: `cd pipelines/pdmx && dvc repro`. It needs a GPU.
# docs/experiments.md lists the differences from the paper.
# Downloads and shards stay out of DVC's cache, which would hold a second copy of them.
stages:
  prepare:
    desc: Note the code, recipes and checkpoints that each stage uses. One that has changed reruns its stage.
    cmd: rastrum prepare
    always_changed: true
    outs:
      - data/fingerprints

  check:
    desc: Find a missing extra, a misspelt setting or a tower out of reach before the downloads and the build.
    cmd: rastrum check --params params.yaml -o data/checked
    deps:
      - data/fingerprints/check
    params:
      - detector
      - tokenizer
      - train
      - tune
      - choose
    outs:
      - data/checked

  fetch:
    foreach: ${build.sources}
    do:
      cmd: rastrum fetch ${key} -o ${item.path}
      deps:
        - data/fingerprints/fetch
        - data/checked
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

  openscore:
    foreach: ${openscore}
    do:
      desc: Pages of works that training never sees, half to validate on and half to test on.
      cmd: rastrum build ${item} --params openscore.yaml -o data/openscore/${key}
      deps:
        - data/fingerprints/openscore
        - ${item}
      params:
        - openscore.yaml:
            - build
      outs:
        - data/openscore/${key}:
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
      - outputs/detector/trained.onnx
      - outputs/detector/metrics.json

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
      - outputs/recogniser/checkpoints
      - outputs/recogniser/curves

  tune:
    desc: Pick the checkpoint and decoding with the lowest OMR-NED on whole validation pages.
    cmd: rastrum tune outputs/recogniser/checkpoints ${validation_sets} -o outputs/tuning --params params.yaml --detector outputs/detector/trained.onnx
    deps:
      - data/fingerprints/tune
      - outputs/recogniser/checkpoints
      - outputs/detector/trained.onnx
      - data/openscore
    params:
      - tune
      - validation_sets
    outs:
      - outputs/tuning/tuned.model
      - outputs/tuning/decoding.yaml
      - outputs/tuning/trials.json

  score:
    desc: Read whole test pages with no hints, and report their OMR-NED.
    cmd: rastrum choose outputs/tuning/tuned.model ${test_sets} -o outputs/scores --params params.yaml --detector outputs/detector/trained.onnx --decoding outputs/tuning/decoding.yaml
    deps:
      - data/fingerprints/score
      - outputs/tuning/tuned.model
      - outputs/tuning/decoding.yaml
      - outputs/detector/trained.onnx
      - data/corpus
      - data/openscore
    params:
      - choose
      - test_sets
    outs:
      - outputs/scores/report.html
      - outputs/scores/results.json
    metrics:
      - outputs/scores/metrics.json

plots:
  - outputs/recogniser/curves/plots/metrics:
      x: step
