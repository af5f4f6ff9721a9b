# MuseScore with the default style: the fastest build.
families:
  plain: {}
