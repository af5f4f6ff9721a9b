# How the shipped detector is made. docs/layout.md says where the scores come from.

# Of the scores under 100 kB in data/sources/NAME, one in so many. Only a few pages of an engraving are kept,
# so many short scores serve better than a few long ones.
every:
  openscore-lieder: 7
  openscore-quartets: 2
  openscore-orchestra: 1
  chopin-first-editions: 14
  openewld-leadsheets: 4

build:
  sources:
    songs: {path: data/chosen/openscore-lieder}
    quartets: {path: data/chosen/openscore-quartets, weight: 2}
    orchestra: {path: data/chosen/openscore-orchestra, weight: 2}
    piano: {path: data/chosen/chopin-first-editions, weight: 2}
    lead-sheets: {path: data/chosen/openewld-leadsheets}
  variants: 2
  validation_share: 0.02
  test_share: 0.15
  error_budget: 1 # a page's boxes are right even where a system's label is rejected

detector:
  preset: scratch
