# The second corpus of a leg: single parts with many rare signs.
# Its sources and shares are those of params.yaml, so that every work falls in the same split.

build:
  sources:
    openscore-lieder:
      path: data/sources/openscore-lieder
      weight: 0.03
    openscore-quartets:
      path: data/sources/openscore-quartets
      weight: 0.08
    chopin-first-editions:
      path: data/sources/chopin-first-editions
      weight: 0.04
    polish-scores:
      path: data/sources/polish-scores
      weight: 0.05
    open-hymnal:
      path: data/sources/open-hymnal
      weight: 0.3
    openscore-orchestra:
      path: data/sources/openscore-orchestra
      weight: 0
    openewld:
      path: data/sources/openewld
      weight: 0.6
    olimpic-lists:
      path: data/sources/olimpic-lists
      held_out: true
    validation-works:
      path: validation-works
      held_out: true
  styles: ../../transforms/styles/parts.yaml
  variations: ../../transforms/variations/rare-signs.yaml
  validation_share: 0.03
  test_share: 0.05
  sample_pages: 0
