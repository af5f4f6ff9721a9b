# Single parts, crowded with the signs that scores seldom have. A corpus of these is mixed with a general one, so that
# each sign is seen often enough to be learnt. varied.yaml explains the keys.
part: 0.85
transposition: {chance: 0.6}
doubled_values: 0.3
rare_clefs: 0.15
drums: 0.04
chord_spelling: 0.85

fingerings: {chance: 0.4, rate: [0.5, 1.0]}
cautionary_accidentals: {chance: 0.3, rate: [0.03, 0.15]}
clef_changes: {chance: 0.6, rate: [0.1, 0.35]}
repeats: {chance: 0.5, rate: [0.04, 0.12]}
rehearsal_marks: {chance: 0.6, rate: [0.08, 0.25]}
jumps: {chance: 0.6, rate: [0.08, 0.25]}
metronome_marks: {chance: 0.4, rate: [0.0, 0.08]}
long_rests: {chance: 0.5, rate: [0.06, 0.2]}
cues: {chance: 0.3, rate: [0.05, 0.15]}
slashes: {chance: 0.6, rate: [0.15, 0.4]}
bar_repeats: {chance: 0.6, rate: [0.1, 0.3]}
