# Systems that stand no further apart than their staves. transforms/styles/varied.yaml explains the form.

families:
  hymnal:
    pages: [[148, 210], [160, 240], [210, 297]]
    system_width: [80, 130]
    style:
      engraver: [musescore, verovio]
      music_font: [Emmentaler, Bravura, Leipzig, Leland]
      text_font: [Old Standard TT, Liberation Serif, FreeSerif]
      margin: [8, 14]
      staff_line_width: [0.07, 0.15]
      staff_distance: [4, 9]
      system_distance: [5, 6]
      clearance: [0, 0.6]
      spacing: [0.8, 1.4]
      bar_numbers: 0.3
