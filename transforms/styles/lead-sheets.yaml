# Fake books, mostly in fonts that imitate a pen. varied.yaml explains the form.

families:
  handwritten:
    weight: 3
    pages: &pages [[210, 297], [216, 279], [229, 305]]
    system_width: [85, 125]
    style:
      <<: &lines
        engraver: {musescore: 1, verovio: 1}
        margin: [8, 16]
        staff_line_width: [0.07, 0.13]
        staff_distance: [5, 9]
        system_distance: [7, 13]
        spacing: [0.8, 1.4]
        bar_numbers: 0.3
        page_numbers: 0.5
        rehearsal_frame: {box: 5, circle: 1, none: 1}
        bar_number_frame: {none: 6, box: 1}
        long_rests: [block, thin]
        raised_suffixes: 0.6
        head_size: [0.85, 1.1]
        beam_slant: [0, 0.7]
      music_font: [MuseJazz, Petaluma]
      text_font: [Comic Neue, DkgHandwriting, Dancing Script, Kaushan Script]
      text_scale: [0.95, 1.3]
      ledger_line_width: [0.16, 0.3]
      stem_width: [0.12, 0.24]
      barline_width: [0.16, 0.32]
      beam_width: [0.36, 0.55]
      beam_gap: [0.22, 0.38]
      slur_width: [0.14, 0.34]
      chord_shift: [0, 3]
      strike_throughs: [0, 0.25]
      bare_lines: 0.4

  pen:
    weight: 0.8
    pages: *pages
    system_width: [85, 125]
    style:
      <<: *lines
      engraver: verovio
      handwritten: true
      music_font: Petaluma
      text_font: [Comic Neue, DkgHandwriting, Kaushan Script]
      text_scale: [0.95, 1.3]
      stem_width: [0.12, 0.24]
      head_size: [0.65, 1]
      chord_shift: [0, 3]
      bare_lines: 0.4

  printed:
    weight: 2
    pages: *pages
    system_width: [85, 135]
    style:
      <<: *lines
      music_font: [Emmentaler, Bravura, Gonville, Leland, Leipzig]
      text_font: [FreeSerif, Liberation Serif, Liberation Sans, Old Standard TT, CMU Serif, DejaVu Serif, EB Garamond]
      text_scale: [0.9, 1.25]
      bare_lines: 0.2
