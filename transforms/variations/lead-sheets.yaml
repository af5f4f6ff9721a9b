# A tune as it is, in other keys and with its chord symbols spelt in other ways. varied.yaml explains the form.
transposition: {chance: 0.5, most_fifths: 4, most_accidentals: 5}
chord_spelling: 0.85
