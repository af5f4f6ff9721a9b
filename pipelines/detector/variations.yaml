# What changes the look of a page's staves. transforms/variations/varied.yaml explains the keys.
part: 0.15
drums: 0.25
rare_clefs: 0.1
transposition: {chance: 0.6}
long_rests: {chance: 0.4, rate: [0.03, 0.12]}
slashes: {chance: 0.3, rate: [0.08, 0.3]}
