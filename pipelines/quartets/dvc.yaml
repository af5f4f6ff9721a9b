# OSSQ-OMR's benchmark, from scores to its table of error rates: `cd pipelines/quartets && dvc repro`.
# Shards and checkpoints stay out of DVC's cache, which would hold a second copy of them.
stages:
  prepare:
    desc: Note the code, recipes and checkpoints that each stage uses. One that has changed reruns its stage.
    cmd: rastrum prepare
    always_changed: true
    outs:
      - data/fingerprints

  scores:
    cmd: rastrum quartets scores -o data/scores --params params.yaml
    deps:
      - data/fingerprints/scores
    params:
      - quartets.size
    outs:
      - data/scores:
          cache: false

  build:
    cmd: rastrum build --params params.yaml -o data/corpora/engraved
    deps:
      - data/fingerprints/build
      - ${build.sources.quartets.path}
    params:
      - build
    outs:
      - data/corpora/engraved:
          persist: true
          cache: false

  pair:
    foreach: ${quartets.scans}
    do:
      cmd: rastrum pair "${item}" -o data/corpora/${key} --params params.yaml
      deps:
        - data/fingerprints/pair
        - ${item}
      params:
        - pair
      outs:
        - data/corpora/${key}:
            cache: false

  pool:
    cmd: rastrum quartets pool data/corpora/engraved -o data/pool --params params.yaml
    deps:
      - data/fingerprints/pool
      - data/corpora
    params:
      - quartets
    outs:
      - data/pool:
          cache: false

  runs:
    cmd: rastrum quartets run data/pool -o outputs/runs --params params.yaml
    deps:
      - data/fingerprints/runs
      - data/pool
    params:
      - quartets
    outs:
      - outputs/runs:
          persist: true
          cache: false

  table:
    cmd: rastrum quartets table data/pool outputs/runs -o outputs --params params.yaml
    deps:
      - data/fingerprints/table
      - outputs/runs
    params:
      - quartets
    outs:
      - outputs/table.md:
          cache: false
      - outputs/metrics.json:
          cache: false
    metrics:
      - outputs/metrics
