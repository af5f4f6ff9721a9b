# The settings of dvc.yaml's stages. `dvc repro` reruns the stages whose section has changed.
# A key that is left out has its default; a misspelt one is an error.

build: # docs/corpus.md
  # Name your own scores here, in place of the starter set or beside it. A path is a file, a folder, an archive
  # or a PDMX release. Further keys of a source: weight, licence, credit, held_out.
  sources:
    starter:
      path: data/starter
  styles: transforms/styles/varied.yaml
  variations: transforms/variations/varied.yaml
  variants: 1 # engravings of each score
  seed: 0
  validation_share: 0.1 # of works
  test_share: 0.1
  density_power: 0 # above 0, dense music is engraved more often
  error_budget: 0.25 # the share of scores or systems that may fail

# Your own scans, by name, as in {mine: ../scans}: a folder of NAME.pdf, with NAME.musicxml beside it or not. docs/corpus.md
scans: {}

pair: # only for `scans`. `choose` needs six test pages to show a gain on them.
  test: [] # names of scans, or patterns, that go to the test split in any case
  test_share: 0.3 # of works
  validation_share: 0
  model_labels: shipped # it labels the scans that have no score; null makes them an error

detector: # docs/layout.md
  preset: finetune # or scratch, or legato2
  degradation: transforms/degradations/pages.yaml
  label_repeats: 4 # how many engraved pages an annotated one counts for

tokenizer: # docs/recogniser.md. It is learnt only from scratch or for `new_vocabulary`: a fine-tuned model keeps its own.
  scheme: heights # or signs, bpe or bytes, with which the network learns no symbols
  size: 544 # LEGATO 2 has bpe at 4096, which needs far more training

train: # docs/recogniser.md lists every key
  start_from: shipped # or a checkpoint; null trains from scratch
  preset: finetune # from scratch: small, cpu, or compact on a GPU. A key given here replaces the preset's value.
  minutes: 2
  steps: null # ends the run too. With minutes null, a run gives the same weights every time.
  seed: 0
  degradation: transforms/degradations/strips.yaml # null trains on clean pictures
  model:
    unit: staff # or, from scratch, system, as in LEGATO 2

tune: # docs/recogniser.md
  grid:
    beam_size: [1, 3]
    costs.against_ink: [0.3, 0.6]
  max_systems: 60 # in whole pages

assess:
  split: test
  max_systems: 100 # a fixed sample; null reads them all
  examples: 12 # systems in the report

choose: # docs/evaluating.md. The model to beat is train.start_from, or from scratch the shipped one.
  pages: 32 # of the test split, at most
  general: 32 # worn pages that stand for general use; or a folder of scans beside their scores
