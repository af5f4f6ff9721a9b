# OSSQ-OMR's benchmark. docs/experiments.md explains each key.

quartets:
  # small: eight short movements and twelve brief runs, which show on a CPU that every stage works.
  # cpu: OpenScore's quartets, downloaded, and ten runs from the shipped encoder, which rank the tokenizations in an hour or two.
  # paper: OpenScore's quartets, downloaded, and the paper's 136 runs of 100,000 steps. It needs GPUs.
  size: small
  # Real scans, by name: an OSSQ-OMR release or a folder of scans with their scores, as in {ossq: /data/ossq-omr}.
  scans: {}
  # Any of these replaces the size's own value:
  # models: [zeus, smt, shipped]
  # units: [system, staff]
  # tokenizations: [lmxe, lmxe-p, ekern, bekern, cabc, bpe-256, bpe-512, bpe-1024, bpe-4096]
  # splits: 4
  # train: {steps: 100000}

build:
  sources:
    quartets:
      path: data/scores
  # As in the paper: MuseScore's default style, and the music as it is.
  styles: ../../transforms/styles/plain.yaml
  variations: ../../transforms/variations/plain.yaml
  # The pool stage draws the splits.
  validation_share: 0
  test_share: 0
  sample_pages: 0
  rows:
    encodings: [lmxe, lmxe-p, kern, plain-abc]

pair:
  encodings: [lmxe, lmxe-p, kern, plain-abc]
