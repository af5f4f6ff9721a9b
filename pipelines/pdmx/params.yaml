# LEGATO 2 at full scale. Keys are those of the main params.yaml.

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

# Engraved by openscore.yaml, each into data/openscore/NAME.
openscore:
  lieder: data/sources/openscore-lieder
  quartets: data/sources/openscore-quartets

# Corpora, or folders of pictures beside their scores, such as `rastrum testset` makes of the paper's own.
validation_sets: data/openscore/lieder data/openscore/quartets
test_sets: data/corpus data/openscore/lieder data/openscore/quartets

detector:
  preset: legato2 # the paper starts from a checkpoint for piano music: name it as `start`
  degradation: ../../transforms/degradations/pages.yaml

tokenizer:
  scheme: bpe
  size: 4096

# The paper's model and optimiser. Its tower is gated: accept Meta's licence on the Hugging Face Hub, and run
# `hf auth login`. Or name another tower: docs/recogniser.md.
train:
  preset: legato2 # or legato2-deep, or legato2-wide
  # The paper's batch is 32. With less GPU memory, lower the first and raise the second.
  batch_size: 32
  batches_per_step: 1
  degradation: ../../transforms/degradations/strips.yaml
  checkpoints: 5 # one an epoch

tune: # section 3.4
  grid:
    beam_size: [1, 2, 5, 10]
    repetition_penalty: [1.0, 1.1, 1.2]
  max_systems: 260 # of each corpus: about the paper's 130 pages in all
  paired_test: false
  tolerance: 0

choose:
  before: null # or `shipped`, to compare with that page by page
  pages: 411 # of each corpus, as many as the paper's largest test set
  general: 0
