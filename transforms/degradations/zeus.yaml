# The augmentation of Zeus (Mayer et al., 2024), which OSSQ-OMR trains both of its baselines with, in Rastrum's
# nearest effects. Each applies to half of the pictures. strips.yaml explains the keys.
looks:
  zeus:
    effects:
      skew: {chance: 0.5, amount: [-1, 1]}
      shrink: {chance: 0.5, amount: [0, 0.02]} # in place of shifts by a few pixels
      spread: {chance: 0.5, amount: [-0.4, 0.8], size: 0.12} # erosion or dilation
      ragged: {chance: 0.5, amount: [0, 0.4], size: 0.25} # pixels flipped along edges
      specks: {chance: 0.5, amount: [0, 0.2], size: 0.35} # and anywhere
      faded_ink: {chance: 0.5, amount: [0, 0.5], size: 200} # contrast
      paper: {chance: 0.5, amount: [0, 0.5], size: 200} # brightness
