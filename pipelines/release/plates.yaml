# The third corpus of a leg: plates whose accidentals and heads are like no font's.
# Its sources and shares are those of params.yaml, so that every work falls in the same split.

build:
  sources:
    openscore-lieder:
      path: data/sources/openscore-lieder
      weight: 0.18
    openscore-quartets:
      path: data/sources/openscore-quartets
      weight: 0.13
    chopin-first-editions:
      path: data/sources/chopin-first-editions
      weight: 0.22
    polish-scores:
      path: data/sources/polish-scores
      weight: 0.1
    open-hymnal:
      path: data/sources/open-hymnal
      weight: 0.15
    openscore-orchestra:
      path: data/sources/openscore-orchestra
      weight: 0
    openewld:
      path: data/sources/openewld
      weight: 0
    olimpic-lists:
      path: data/sources/olimpic-lists
      held_out: true
    validation-works:
      path: validation-works
      held_out: true
  styles: ../../transforms/styles/plates.yaml
  variations: ../../transforms/variations/varied.yaml
  density_power: 0.6
  validation_share: 0.03
  test_share: 0.05
  sample_pages: 0
