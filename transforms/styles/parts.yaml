# Players' parts and teaching books, which go with variations/rare-signs.yaml. varied.yaml explains the form.

families:
  printed:
    weight: 6
    pages: &pages [[210, 297], [216, 279], [229, 305]]
    system_width: [80, 135]
    style: &printed
      engraver: {musescore: 2, verovio: 3}
      music_font: {Emmentaler: 4, Bravura: 2, Leipzig: 2, Leland: 2, Gonville: 2}
      text_font: [FreeSerif, Liberation Serif, Liberation Sans, Old Standard TT, CMU Serif, DejaVu Serif, EB Garamond]
      text_scale: [0.85, 1.3]
      margin: [10, 20]
      staff_line_width: [0.07, 0.15]
      stem_width: [0.09, 0.15]
      barline_width: [0.12, 0.24]
      staff_distance: [5, 10]
      system_distance: [7, 14]
      spacing: [0.8, 1.7]
      head_size: [0.9, 1.1]
      beam_slant: [0, 0.5]
      bold_fingerings: 0.7
      close_fingerings: 0.85
      left_fingerings: 0.85
      centred_signs: 0.7
      late_clefs: 0.7
      mixed_glyphs: 0.3
      warped_glyphs: [0, 0.8]
      opening_gaps: [0.1, 1.3]
      rehearsal_frame: {box: 6, circle: 1, none: 1}
      bar_number_frame: {none: 6, box: 1}
      long_rests: {block: 4, thin: 2, rests: 1}
      raised_suffixes: 0.6
      bar_numbers: 0.6
      bare_lines: 0.15

  handwritten:
    pages: *pages
    system_width: [80, 125]
    style:
      <<: *printed
      music_font: [MuseJazz, Petaluma]
      text_font: [Comic Neue, DkgHandwriting, Kaushan Script]
      bare_lines: 0.4
