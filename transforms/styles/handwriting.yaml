# Lead sheets as a musician copies them: a pen's fonts, few bars a line, and every habit. varied.yaml explains the form.

families:
  copied:
    pages: [[210, 297], [216, 279]]
    system_width: [75, 105]
    style:
      engraver: {musescore: 1, verovio: 1}
      music_font: [MuseJazz, Petaluma]
      text_font: [Comic Neue, DkgHandwriting, Dancing Script, Kaushan Script]
      text_scale: [0.95, 1.3]
      margin: [8, 16]
      staff_line_width: [0.07, 0.13]
      ledger_line_width: [0.16, 0.3]
      stem_width: [0.12, 0.24]
      barline_width: [0.16, 0.32]
      beam_width: [0.36, 0.55]
      slur_width: [0.14, 0.34]
      system_distance: [8, 13]
      spacing: [1.0, 1.5]
      bar_numbers: 0.1
      page_numbers: 0
      chord_shift: [1, 3]
      strike_throughs: [0.1, 0.3]
      bare_lines: 0.6
