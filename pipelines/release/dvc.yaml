# From openly licensed scores to the shipped recogniser: `cd pipelines/release && dvc repro`.
# Downloads and shards stay out of DVC's cache, which would hold a second copy of them.
stages:
  prepare:
    desc: Note the code, recipes and checkpoints that each stage uses. One that has changed reruns its stage.
    cmd: rastrum prepare
    always_changed: true
    outs:
      - data/fingerprints

  fetch:
    foreach: [openscore-lieder, openscore-quartets, chopin-first-editions, olimpic-lists]
    do:
      cmd: rastrum fetch ${item} -o data/sources/${item}
      deps:
        - data/fingerprints/fetch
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
        - data/fingerprints/select
        - select_scores.py
      outs:
        - data/sources/${item}:
            cache: false

  build:
    cmd: rastrum build --params params.yaml -o data/corpus --seed ${leg}
    deps:
      - data/fingerprints/build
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

  signs:
    desc: Single parts, crowded with rare signs. It takes the scores that `build` has parsed.
    cmd: rastrum build --params signs.yaml --cache data/corpus/.work/scores -o data/signs --seed ${leg}
    deps:
      - data/fingerprints/signs
      - data/corpus/manifest.json
      - signs.yaml
      - ../../transforms/styles/parts.yaml
      - ../../transforms/variations/rare-signs.yaml
    outs:
      - data/signs:
          persist: true
          cache: false

  plates:
    desc: Plates with punches of their own. Its seed draws other scores than `build`'s.
    cmd: rastrum build --params plates.yaml --cache data/corpus/.work/scores -o data/plates --seed 100${leg}
    deps:
      - data/fingerprints/plates
      - data/corpus/manifest.json
      - plates.yaml
      - ../../transforms/styles/plates.yaml
    outs:
      - data/plates:
          persist: true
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
    cmd: rastrum train data/corpus data/signs data/plates --tokenizer outputs/tokenizer/tokenizer.json -o outputs/recogniser --params params.yaml --seed ${leg}
    deps:
      - data/fingerprints/train
      - data/corpus/data
      - data/signs/data
      - data/plates/data
      - outputs/tokenizer/tokenizer.json
      - ../../transforms/degradations/strips.yaml
      - ../../src/rastrum/recognition/recogniser.npz
    params:
      - train
    outs:
      - outputs/recogniser/model.pt

  export:
    cmd: rastrum export outputs/recogniser/model.pt -o outputs/recogniser.npz
    deps:
      - data/fingerprints/export
      - outputs/recogniser/model.pt
    outs:
      - outputs/recogniser.npz

  lettering:
    desc: The reader of text lines. Copy it to src/rastrum/lettering/ when it is clearly better.
    cmd: rastrum lettering data/corpus -o outputs/reader.onnx
    deps:
      - data/fingerprints/lettering
      - data/corpus/data
      - ../../transforms/degradations/strips.yaml
      - ../../transforms/variations/varied.yaml
    outs:
      - outputs/reader.onnx

  pages:
    cmd: python choose.py pages data/corpus data/sources data/pages
    deps:
      - data/fingerprints/pages
      - choose.py
      - data/corpus/data
      - ${choose.wear}
    params:
      - choose.pages
    outs:
      - data/pages:
          cache: false

  choose:
    desc: The leg's weights, or those that it started from. Copy the chosen file to src/rastrum/recognition/.
    cmd: python choose.py weights data/pages outputs/chosen ../../src/rastrum/recognition/recogniser.npz outputs/recogniser.npz
    deps:
      - data/fingerprints/choose
      - choose.py
      - data/pages
      - outputs/recogniser.npz
    params:
      - choose
    outs:
      - outputs/chosen/recogniser.npz
    metrics:
      - outputs/chosen/choice.json:
          cache: false
