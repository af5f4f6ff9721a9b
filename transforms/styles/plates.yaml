# Plates from many workshops, each with punches of its own, struck by hand. varied.yaml explains the form.

families:
  punched:
    pages: [[210, 297], [229, 305], [250, 330], [270, 340]]
    system_width: [105, 155]
    style:
      engraver: verovio
      music_font: {Bravura: 3, Leipzig: 3, Leland: 1, Gonville: 1}
      text_font: {Old Standard TT: 6, CMU Serif: 4, GFS Didot: 1, Baskervald ADF Std: 1}
      dynamics_font: {"": 6, CMU Serif: 2, Old Standard TT: 2, Baskervald ADF Std: 1}
      text_scale: [0.9, 1.3]
      staff_line_width: [0.08, 0.16]
      ledger_line_width: [0.12, 0.26]
      stem_width: [0.08, 0.15]
      barline_width: [0.11, 0.26]
      heavy_barline_width: [0.45, 0.95]
      beam_width: [0.44, 0.64]
      slur_width: [0.1, 0.26]
      slur_height: [0.55, 1.1]
      staff_distance: [3.8, 8]
      system_distance: [5.5, 10]
      spacing: [0.6, 1.05]
      stem_length: [2.6, 3.6]
      clearance: [-0.2, 0.8]
      beam_slant: [0.1, 1]
      head_size: [0.84, 1.12]
      dot_size: [0.65, 1.15]
      accidental_size: [0.82, 1.12]
      clef_size: [0.88, 1.06]
      grace_size: [0.82, 1.05]
      tremolo_size: [0.95, 1.55]
      opening_gaps: [0, 1]
      bold_fingerings: 0.7
      close_fingerings: 0.45
      bar_numbers: 0.15
      tuplet_arcs: 0.4
      centred_wholes: 0.2
      late_clefs: 0.85
      mixed_glyphs: 0.5
      old_glyphs: 0.12
      warped_glyphs: [0.3, 1]
      cut_glyphs: 0.85
      stray_glyphs: [0.03, 0.16]
