# Wear for whole pages, as the detector sees them: a few pixels to a staff space, and not yet straightened.
# strips.yaml explains the format.
clean: 0.08
looks:
  one-bit scan:
    weight: 5
    effects:
      <<: &scanned
        skew: {chance: 0.9, amount: [-1.5, 1.5]}
        squeeze: {chance: 0.3, amount: [0, 0.06]}
        shrink: {chance: 0.6, amount: [0, 0.15]}
        curve: {chance: 0.4, amount: [-1.2, 1.2]}
        ripple: {chance: 0.5, amount: [0.05, 0.4], size: [15, 40]}
        line_weight: {chance: 0.7, amount: [-0.45, 0.6]}
        stem_weight: {chance: 0.5, amount: [-0.3, 0.8]}
        uneven_lines: {chance: 0.7, amount: [0.1, 0.5], size: [6, 40]}
        spread: {chance: 0.7, amount: [-0.2, 1], size: [0.04, 0.08]}
        pooling: {chance: 0.7, amount: [0.3, 1], size: [0.12, 0.2]}
        broken_lines: {chance: 0.3, amount: [0.03, 0.35], size: [0.4, 2]}
        specks: {chance: 0.6, amount: [0.001, 0.02], size: [0.15, 0.5]}
        scribbles: {chance: 0.15, amount: [0.3, 1], size: [3, 12]}
        page_edge: {chance: 0.25, amount: [0.6, 1], size: [1, 5]}
      one_bit: {chance: 0.4, amount: [0.35, 0.55], size: [0.07, 0.13]}
      sharpen: {chance: 0.6, amount: [0.3, 1.2], size: [0.1, 0.15]}

  grey scan:
    weight: 2.5
    effects:
      <<: *scanned
      faded_ink: {amount: [0.05, 0.45], size: [5, 50]}
      show_through: {chance: 0.6, amount: [0.04, 0.3], size: [0.1, 0.3]}
      blur: {chance: 0.5, amount: [0.3, 1], size: [0.05, 0.12]}
      paper: {amount: [0.02, 0.35], size: [5, 60]}
      shadow: {chance: 0.2, amount: [0.05, 0.3], size: [30, 150]}
      noise: {chance: 0.6, amount: [0.01, 0.04]}
      jpeg: {chance: 0.5, amount: [0.05, 0.4]}

  photograph:
    weight: 2
    effects:
      skew: {amount: [-3, 3]}
      shrink: {amount: [0.03, 0.15]}
      perspective: {amount: [0.01, 0.08]}
      curve: {chance: 0.8, amount: [-3, 3]}
      ripple: {chance: 0.6, amount: [0.1, 0.8], size: [25, 60]}
      spread: {chance: 0.6, amount: [-0.2, 0.8], size: [0.04, 0.08]}
      scribbles: {chance: 0.25, amount: [0.2, 0.7], size: [3, 12]}
      faded_ink: {amount: [0.05, 0.4], size: [20, 80]}
      show_through: {chance: 0.4, amount: [0.03, 0.2], size: [0.12, 0.3]}
      blur: {chance: 0.7, amount: [0.4, 1], size: [0.06, 0.16]}
      paper: {amount: [0.05, 0.4], size: [30, 120]}
      shadow: {chance: 0.8, amount: [0.1, 0.5], size: [4, 150]}
      page_edge: {chance: 0.7, amount: [0.3, 1], size: [2, 7]}
      noise: {amount: [0.01, 0.06]}
      jpeg: {chance: 0.6, amount: [0.05, 0.4]}
