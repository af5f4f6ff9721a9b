# How the pages for validation and testing are engraved. Keys are those of the main params.yaml.

build:
  # MuseScore's default style, and the music as it is.
  styles: ../../transforms/styles/plain.yaml
  variations: ../../transforms/variations/plain.yaml
  validation_share: 0.5
  test_share: 0.5
