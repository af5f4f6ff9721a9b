# How the shipped recogniser is made: docs/model-card.md. Keys are those of the main params.yaml.

build:
  sources:
    openscore-lieder:
      path: data/sources/openscore-lieder
    openscore-quartets:
      path: data/sources/openscore-quartets
    chopin-first-editions:
      path: data/sources/chopin-first-editions
      weight: 0.8
    openscore-orchestra:
      path: data/sources/openscore-orchestra
      weight: 0.15
    openewld:
      path: data/sources/openewld
      weight: 4
      styles: ../../transforms/styles/lead-sheets.yaml
    olimpic-lists:
      path: data/sources/olimpic-lists
      held_out: true
    validation-works:
      path: validation-works
      held_out: true
  styles: ../../transforms/styles/varied.yaml
  variations: ../../transforms/variations/varied.yaml
  validation_share: 0.03
  test_share: 0.05
  sample_pages: 400

tokenizer:
  scheme: signs
  size: 512

train:
  preset: cpu

# For scripts/offline/train.py: docs/offline.md.
train_on_gpu:
  preset: compact
  workers: 14

tune:
  grid:
    beam_size: [1, 3]
    repetition_penalty: [1.0, 1.1]
    ctc_weight: [0, 0.3]
    check_beam: [0, 6]
  max_systems: 200

assess:
  split: test
  max_systems: 1000
