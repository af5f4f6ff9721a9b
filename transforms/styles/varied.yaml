# How scores are engraved. Each engraving draws a family by weight, then each setting of its style:
#   a number    is fixed, or drawn evenly from [low, high]
#   a name      is fixed, drawn from a list, or drawn from names with weights
#   a switch    is true, false, or its chance
# Widths and distances are in staff spaces, the page and its margin in millimetres.
# A typeface that is not installed is left out, with a warning.

families:
  # Punched and cut by hand, 1850 to 1930: crowded, with heavy beams and Didone letters.
  engraved plate:
    weight: 3.4
    pages: &pages [[210, 297], [216, 279], [229, 305], [235, 310], [250, 330], [270, 340]]
    system_width: [112, 158]
    style: &plate
      engraver: {musescore: 1, verovio: 1}
      music_font: {Emmentaler: 3, Bravura: 3, Leipzig: 3, Leland: 1, Gonville: 1}
      text_font:
        Old Standard TT: 6
        CMU Serif: 4
        GFS Didot: 1
        Baskervald ADF Std: 1
        Liberation Serif: 1
        DejaVu Serif: 0.5
      dynamics_font: {"": 6, CMU Serif: 2, Old Standard TT: 2, Baskervald ADF Std: 1, FreeSerif: 1}
      text_scale: [0.9, 1.3]
      margin: [10, 20]
      staff_line_width: [0.08, 0.15]
      ledger_line_width: [0.12, 0.25]
      stem_width: [0.08, 0.15]
      barline_width: [0.11, 0.26]
      heavy_barline_width: [0.45, 0.95]
      tremolo_size: [0.95, 1.55]
      beam_width: [0.45, 0.62]
      beam_gap: [0.15, 0.28]
      slur_width: [0.13, 0.28]
      hairpin_width: [0.07, 0.14]
      staff_distance: [4, 8.5]
      system_distance: [6, 11]
      spacing: [0.66, 1.05]
      hide_empty_staves: 0.2
      bold_fingerings: 0.7
      bar_numbers: 0.15
      page_numbers: 0.8
      stem_length: [2.9, 3.6]
      clearance: [0, 1]
      head_size: [0.88, 1.1]
      dot_size: [0.75, 1.15]
      accidental_size: [0.85, 1.1]
      clef_size: [0.88, 1.06]
      beam_slant: [0, 0.6]
      grace_size: [0.82, 1.05]
      slur_height: [0.55, 1.1]
      shared_heads: 0.7
      rehearsal_frame: &frames {box: 3, circle: 1, none: 2}
      bar_number_frame: &number_frames {none: 5, box: 1, circle: 1}
      long_rests: {block: 2, thin: 1, rests: 2}
      italic_fingerings: 0.15
      close_fingerings: 0.45
      left_fingerings: 0.15
      centred_signs: 0.6
      tuplet_arcs: 0.4
      centred_wholes: 0.2
      late_clefs: 0.55
      mixed_glyphs: 0.4
      old_glyphs: 0.1
      warped_glyphs: [0.3, 1]
      cut_glyphs: 0.5
      stray_glyphs: [0, 0.14]
      opening_gaps: [0, 1]

  # Plates whose beams run with the notes, on short stems and close staves.
  steep plate:
    weight: 2.2
    pages: *pages
    system_width: [105, 158]
    style:
      <<: *plate
      engraver: {musescore: 1, verovio: 3}
      beam_width: [0.42, 0.66]
      beam_gap: [0.1, 0.26]
      slur_width: [0.1, 0.24]
      staff_distance: [3.5, 7]
      system_distance: [5, 9]
      spacing: [0.58, 1]
      stem_length: [2.5, 3.4]
      clearance: [-0.3, 0.6]
      head_size: [0.78, 1.08]
      dot_size: [0.6, 1.1]
      accidental_size: [0.78, 1.08]
      beam_slant: [0.55, 1]
      mixed_glyphs: 0.6
      old_glyphs: 0.22
      opening_gaps: [0, 0.6]

  # Set by a notation program.
  modern edition:
    weight: 2.4
    pages: *pages
    system_width: [95, 140]
    style:
      engraver: {musescore: 1, verovio: 1}
      music_font: [Emmentaler, Bravura, Gonville, Leland, Leipzig]
      text_font:
        FreeSerif: 3
        Liberation Serif: 2
        Linux Libertine O: 2
        EB Garamond: 2
        CMU Concrete: 1
        DejaVu Serif: 1
        Liberation Sans: 1
        Linux Biolinum O: 0.5
      dynamics_font: {"": 10, Liberation Serif: 1, Linux Libertine O: 1}
      text_scale: [0.85, 1.15]
      margin: [10, 20]
      staff_line_width: [0.07, 0.14]
      ledger_line_width: [0.12, 0.2]
      stem_width: [0.09, 0.15]
      barline_width: [0.12, 0.22]
      heavy_barline_width: [0.4, 0.7]
      bare_lines: 0.08
      beam_width: [0.46, 0.54]
      beam_gap: [0.22, 0.3]
      slur_width: [0.15, 0.3]
      hairpin_width: [0.08, 0.16]
      staff_distance: [5, 10]
      system_distance: [8, 14]
      spacing: [0.8, 1.3]
      hide_empty_staves: 0.4
      bold_fingerings: 0.4
      head_size: [0.94, 1.08]
      dot_size: [0.85, 1.1]
      beam_slant: [0, 0.3]
      grace_size: [0.88, 1.1]
      slur_height: [0.8, 1.2]
      close_fingerings: 0.3
      left_fingerings: 0.5
      centred_signs: 0.6
      flat_beams: 0.08
      rehearsal_frame: *frames
      bar_number_frame: *number_frames
      long_rests: {block: 4, thin: 2, rests: 1}
      raised_suffixes: 0.5
      mixed_glyphs: 0.25
      warped_glyphs: [0, 0.4]
      opening_gaps: [0.6, 1.4]
      bar_numbers: 0.8
      page_numbers: 0.8

  # Sheet music with large notes, and oblong albums.
  large print:
    weight: 1
    pages: [[216, 279], [250, 330], [270, 340], [148, 210], [297, 210]]
    system_width: [78, 122]
    style:
      engraver: {musescore: 1, verovio: 1}
      music_font: [Emmentaler, Bravura, Gonville, Leland, Leipzig]
      text_font: [Old Standard TT, CMU Serif, Liberation Serif, DejaVu Serif, Goudy Bookletter 1911]
      dynamics_font: {"": 4, CMU Serif: 1, DejaVu Serif: 1}
      text_scale: [0.8, 1.15]
      margin: [8, 20]
      staff_line_width: [0.09, 0.19]
      ledger_line_width: [0.14, 0.28]
      stem_width: [0.1, 0.2]
      barline_width: [0.14, 0.32]
      heavy_barline_width: [0.45, 0.9]
      tremolo_size: [0.9, 1.4]
      beam_width: [0.42, 0.58]
      beam_gap: [0.2, 0.32]
      slur_width: [0.15, 0.32]
      hairpin_width: [0.09, 0.18]
      staff_distance: [5, 10]
      system_distance: [7, 13]
      spacing: [0.65, 1.2]
      hide_empty_staves: 0.3
      bold_fingerings: 0.6
      stem_length: [2.8, 3.8]
      head_size: [0.76, 1.1]
      dot_size: [0.7, 1.2]
      accidental_size: [0.8, 1.1]
      beam_slant: [0, 0.8]
      slur_height: [0.6, 1.2]
      close_fingerings: 0.3
      tuplet_arcs: 0.3
      late_clefs: 0.3
      mixed_glyphs: 0.5
      old_glyphs: 0.12
      warped_glyphs: [0, 1]
      cut_glyphs: 0.4
      stray_glyphs: [0, 0.1]
      opening_gaps: [0.1, 1.4]
      bar_numbers: 0.2
      page_numbers: 0.8

  # Fake books and copyists' parts. The `pen` look of degradations/strips.yaml adds the unsteady hand.
  handwritten:
    weight: 0.5
    pages: [[210, 297], [216, 279], [229, 305]]
    system_width: [85, 125]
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
      beam_gap: [0.22, 0.38]
      slur_width: [0.14, 0.34]
      hairpin_width: [0.12, 0.22]
      staff_distance: [5, 9]
      system_distance: [7, 13]
      spacing: [0.8, 1.4]
      hide_empty_staves: 0.3
      bold_fingerings: 0.4
      bar_numbers: 0.3
      page_numbers: 0.5

  # Written with a pen on printed staves.
  manuscript:
    weight: 2
    pages: [[210, 297], [297, 210]]
    system_width: [85, 130]
    style:
      engraver: verovio
      handwritten: true
      music_font: {Petaluma: 3, Leipzig: 1}
      text_font: &hands {Comic Neue: 1, DkgHandwriting: 3, Dancing Script: 1, Kaushan Script: 1}
      dynamics_font: *hands
      text_scale: [0.95, 1.35]
      margin: [8, 16]
      staff_line_width: [0.05, 0.12]
      ledger_line_width: 0.12
      stem_width: [0.11, 0.26]
      barline_width: [0.12, 0.24]
      beam_width: [0.34, 0.5]
      beam_gap: [0.25, 0.45]
      staff_distance: [4.5, 8]
      system_distance: [5.5, 10]
      spacing: [0.8, 1.4]
      stem_length: [2.5, 3.7]
      head_size: [0.5, 0.95]
      beam_slant: [0.2, 1]
      slur_height: [0.5, 1.2]
      opening_gaps: [0.5, 2]
      tuplet_arcs: 0.4
      centred_wholes: 0.3
      late_clefs: 0.5
      hide_empty_staves: 0.3
      bar_numbers: false
      page_numbers: 0.2
