# LEGATO 2 at full scale, as far as Rastrum's parts go. Keys are those of the main params.yaml.

build:
  # Each name is also what `rastrum fetch` downloads.
  sources:
    pdmx:
      path: data/sources/pdmx
      # [all_valid] takes all 254,000 scores, including those whose licence is in doubt.
      pdmx_subsets: [no_license_conflict, all_valid, deduplicated]
    # The paper is tested on OpenScore's songs and quartets, of which PDMX holds copies.
    openscore-lieder:
      path: data/sources/openscore-lieder
      held_out: true
    openscore-quartets:
      path: data/sources/openscore-quartets
      held_out: true
    olimpic-lists:
      path: data/sources/olimpic-lists
      held_out: true
  styles: ../../transforms/styles/varied.yaml
  variations: ../../transforms/variations/varied.yaml
  variants: 1
  validation_share: 0.005
  test_share: 0.005
  density_power: 0 # as in the paper, which names its sparse pages as its main limit; try 1
  error_budget: 0.1
  runner: # see ../runners
    runner: local

detector:
  preset: legato2
  degradation: ../../transforms/degradations/pages.yaml

tokenizer:
  scheme: bpe
  size: 4096

# The paper's unit, context, optimiser and decoder depth. Its frozen Llama vision tower is not part of Rastrum,
# so the encoder is the compact preset's, trained from scratch.
train:
  preset: compact
  steps: 200000 # the paper trains for five epochs: 5 x the manifest's training systems / 32
  batch_size: 32
  optimiser: adamw
  learning_rate: 3e-4
  warm_up: 0.03
  degradation: ../../transforms/degradations/strips.yaml
  model:
    unit: system
    context_tokens: 1024
    target_tokens: 1024
    width: 768
    heads: 12
    decoder_layers: 18

assess:
  split: test
  max_systems: 5000
  beam_size: 1 # with this penalty, the best in the paper's Table 7
  repetition_penalty: 1.1
