# The jazz lead sheet paper's experiment. docs/experiments.md explains each key.

jazz:
  # small: 20 tunes and 12 brief runs, which show on a CPU that every stage works.
  # cpu: 400 tunes and three runs from the shipped encoder, which rank the tokenizers in half an hour.
  # paper: every tune, the paper's network, and 12 runs of 100 epochs. It needs a GPU.
  size: small
  # The handwritten sheets, such as /data/JAZZMUS. Without them, engravings in a pen's fonts stand in.
  jazzmus: null
  # Without JAZZMUS, a folder of lead sheets to engrave. Without that too, they are made from chorales.
  tunes: null
  handwritten_styles: ../../transforms/styles/handwriting.yaml
  synthetic_styles: ../../transforms/styles/lead-sheets.yaml
  # Any of these replaces the size's own value:
  # preset: jazz
  # pretrained: shipped # or a checkpoint, in place of pretraining
  # pretrain: {epochs: 20}
  # train: {epochs: 100}
  # tokenizers: [word, medium, character]
