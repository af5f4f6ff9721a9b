# LEGATO 2's experiments: `cd pipelines/ablations && dvc repro`. docs/experiments.md explains them.
stages:
  prepare:
    desc: Note the code, recipes and checkpoints that each stage uses. One that has changed reruns its stage.
    cmd: rastrum prepare
    always_changed: true
    outs:
      - data/fingerprints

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

  read:
    foreach: [length, boxes]
    do:
      desc: An experiment on a finished recogniser.
      cmd: rastrum ablate ${item} data/corpus ${works} --model ${model} -o outputs/${item} --params params.yaml
      deps:
        - data/fingerprints/read@${item}
        - data/corpus/data
        - ${model}
      params:
        - ${item}
      outs:
        - outputs/${item}

  density:
    desc: Bars on a page and notes in a bar, in training and in testing.
    cmd: rastrum ablate density data/corpus ${test_sets} -o outputs/density --params params.yaml
    deps:
      - data/fingerprints/density
      - data/corpus/data
    params:
      - density
      - test_sets
    outs:
      - outputs/density

  variant:
    foreach: ${training.variants}
    do:
      desc: Train a tokenizer and a recogniser, and score them on whole pages.
      cmd: rastrum ablate variant data/corpus ${key} -o outputs --params params.yaml
      deps:
        - data/fingerprints/variant@${key}
        - data/corpus/data
      params:
        - training.train
        - training.test_pages
        - training.variants.${key}
      outs:
        - outputs/variants/${key}/model.pt
        - outputs/variants/${key}/tokenizer.json
        - outputs/variants/${key}/result.json:
            cache: false

  compare:
    cmd: rastrum ablate compare -o outputs --params params.yaml
    deps:
      - data/fingerprints/compare
      - outputs/variants
    params:
      - training.variants
    outs:
      - outputs/variants.json
      - outputs/variants.md
      - outputs/variants.png
    metrics:
      - outputs/metrics

plots:
  - outputs/length/length.png
  - outputs/boxes/boxes.png
  - outputs/density/density.png
  - outputs/variants.png
