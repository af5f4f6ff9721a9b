# The jazz lead sheet paper's experiment, from scores to its table: `cd pipelines/jazz && dvc repro`.
# Shards and checkpoints stay out of DVC's cache, which would hold a second copy of them.
stages:
  prepare:
    desc: Note the code, recipes and checkpoints that each stage uses. One that has changed reruns its stage.
    cmd: rastrum prepare
    always_changed: true
    outs:
      - data/fingerprints

  scores:
    cmd: rastrum jazz scores -o data/scores --params params.yaml
    deps:
      - data/fingerprints/scores
    params:
      - jazz
    outs:
      - data/scores:
          cache: false

  corpus:
    foreach: [handwritten, synthetic, pretraining]
    do:
      cmd: rastrum jazz corpus ${item} --scores data/scores -o data/corpora/${item} --params params.yaml
      deps:
        - data/fingerprints/corpus
        - data/scores
      params:
        - jazz
      outs:
        - data/corpora/${item}:
            persist: true
            cache: false

  runs:
    cmd: rastrum jazz run data/corpora -o outputs --params params.yaml
    deps:
      - data/fingerprints/runs
      - data/corpora/handwritten
      - data/corpora/synthetic
      - data/corpora/pretraining
    params:
      - jazz
    outs:
      - outputs/table.md:
          cache: false
      - outputs/metrics.json:
          cache: false
    metrics:
      - outputs/metrics
