# How the shipped recogniser is made: docs/model-card.md. Keys are those of the main params.yaml.

# Each leg goes on from the shipped weights, and draws other scores and styles. Count it up for the next.
leg: 7

build:
  sources:
    openscore-lieder:
      path: data/sources/openscore-lieder
      weight: 0.4
    openscore-quartets:
      path: data/sources/openscore-quartets
      weight: 0.34
    chopin-first-editions:
      path: data/sources/chopin-first-editions
      weight: 0.36
    polish-scores:
      path: data/sources/polish-scores
      weight: 0.4
    open-hymnal:
      path: data/sources/open-hymnal
      weight: 0.8
    openscore-orchestra:
      path: data/sources/openscore-orchestra
      weight: 0.04
    openewld:
      path: data/sources/openewld
      weight: 1
      styles: ../../transforms/styles/lead-sheets.yaml
    olimpic-lists:
      path: data/sources/olimpic-lists
      held_out: true
    validation-works:
      path: validation-works
      held_out: true
  styles: ../../transforms/styles/varied.yaml
  variations: ../../transforms/variations/varied.yaml
  density_power: 0.6
  validation_share: 0.03
  test_share: 0.05
  sample_pages: 400

tokenizer:
  scheme: heights
  size: 544

train:
  preset: cpu
  start_from: shipped
  minutes: 104
  freeze_norms: true
  warm_up: 0.003
  pool_size: 960
  batches_per_step: 6
  validations: 2
  learning_rate: 1.5e-3
  symbol_rate: 2
  thin_below: 160

# For scripts/offline/train.py: docs/recogniser.md.
train_on_gpu:
  preset: compact
  workers: 14

choose:
  pages: {openscore-lieder: 10, chopin-first-editions: 5, polish-scores: 14}
  wear: ../../transforms/degradations/pages.yaml
  decodings: [{}, {check_beam: 0}]
  tolerance: 0.3
