# The jazz lead sheet paper's experiment, from scores to its table: `cd pipelines/jazz && dvc repro`.
# Shards and checkpoints stay out of DVC's cache, which would hold a second copy of them.
stages:
  scores:
    cmd: rastrum jazz scores -o data/scores --params params.yaml
    always_changed: true  # the parameters may name files, which DVC cannot watch when they are optional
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
        - data/scores
        - ../../transforms/styles
        - ../../transforms/variations
      params:
        - jazz
      outs:
        - data/corpora/${item}:
            persist: true
            cache: false

  runs:
    cmd: rastrum jazz run data/corpora -o outputs --params params.yaml
    always_changed: true  # for the checkpoint that `pretrained` names; finished runs are kept
    deps:
      - data/corpora/handwritten
      - data/corpora/synthetic
      - data/corpora/pretraining
    params:
      - jazz
    outs:
      - outputs/table.md:
          cache: false
    metrics:
      - outputs/metrics.json:
          cache: false
