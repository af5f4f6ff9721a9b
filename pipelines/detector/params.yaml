# How the shipped detector is made. docs/layout.md says where the scores come from.

# Of the scores under 100 kB in data/sources/NAME, one in so many. Only a few pages of an engraving are kept,
# so many short scores serve better than a few long ones.
every:
  openscore-lieder: 20
  openscore-quartets: 4
  openscore-orchestra: 1
  chopin-first-editions: 25
  openewld-leadsheets: 6
  open-hymnal: 3

build:
  sources:
    songs: {path: data/chosen/openscore-lieder}
    quartets: {path: data/chosen/openscore-quartets}
    orchestra: {path: data/chosen/openscore-orchestra}
    piano: {path: data/chosen/chopin-first-editions}
    lead-sheets: {path: data/chosen/openewld-leadsheets}
    hymns: {path: data/chosen/open-hymnal, styles: close-systems.yaml}
  variations: variations.yaml
  validation_share: 0.02
  test_share: 0.15
  error_budget: 1 # a page's boxes are right even where a system's label is rejected

detector:
  preset: scratch
  start: shipped # without this line, it starts from no weights and needs `pages` and `epochs` of its preset
  pages: 1200
  epochs: 4
  held_out_pages: 100
  learning_rate: 0.001
  warmup_epochs: 0.3
