# The shipped detector, going on from its own weights: `cd pipelines/detector && dvc repro`. It needs no GPU.
stages:
  prepare:
    desc: Note the code, recipes and checkpoints that each stage uses. One that has changed reruns its stage.
    cmd: rastrum prepare
    always_changed: true
    outs:
      - data/fingerprints

  choose:
    foreach: ${every}
    do:
      cmd: >-
        mkdir -p data/chosen/${key} &&
        find data/sources/${key} -size -100k -regex '.*[.]\(mxl\|krn\|abc\)' -print0 | LC_ALL=C sort -z |
        sed -zn '0~${item}p' | xargs -0 cp -t data/chosen/${key}
      deps:
        - data/sources/${key}
      outs:
        - data/chosen/${key}

  build:
    cmd: rastrum build --params params.yaml -o data/corpus
    deps:
      - data/fingerprints/build
      - data/chosen
      - close-systems.yaml
      - variations.yaml
    params:
      - build
    outs:
      - data/corpus:
          persist: true
          cache: false

  detector:
    cmd: rastrum detector data/corpus -o outputs/detector --params params.yaml
    deps:
      - data/fingerprints/detector
      - data/corpus/pages
    params:
      - detector
    outs:
      - outputs/detector/trained.onnx
      - outputs/detector/metrics.json
    metrics:
      - outputs/detector/mAP.json
