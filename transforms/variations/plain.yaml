# No change: every engraving shows the score as its source has it.
unchanged: 1
