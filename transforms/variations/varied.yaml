# What changes in a score before it is engraved. Labels are written afterwards, so they say what is printed.
# `chance` is the share of engravings that get a change. `rate` is the share of bars that then get a mark,
# drawn once an engraving from [low, high]. Leave a change out to switch it off.
unchanged: 0.1

# Keys move round the circle of fifths, never beyond `most_accidentals` in a signature.
transposition: {chance: 0.6, most_fifths: 5, most_accidentals: 6}
# One instrument's part instead of the full score.
part: 0.2
# After their first bar, tuplets lose their numbers, as in most old editions.
hidden_tuplet_numbers: 0.35
# No triplet has its number, from the first bar on.
unmarked_tuplets: 0.2
# Sung notes are beamed only within a syllable.
flagged_syllables: 0.55
# 16ths become 32nds; or 4/4 becomes 4/2, with breves.
halved_values: 0.17
doubled_values: 0.06
# Soprano, mezzo-soprano, tenor and octave clefs.
rare_clefs: 0.1
# A drum kit in place of the lowest one-staff player.
drums: 0.03
# One house style for chord symbols: maj7, M7 or a triangle; m, mi or a dash.
chord_spelling: 0.85
# Random text in place of the source's.
heading: 0.7
names: 0.5
words: 0.4
# Bold italics for expressions, as letter punches gave them.
heavy_words: 0.4

added_words: {chance: 0.5, rate: [0.02, 0.12]}
dynamics:
  chance: 0.5
  rate: [0.05, 0.3]
  choices: {p: 8, f: 8, pp: 4, ff: 4, mf: 4, mp: 2, sf: 5, fz: 2, sfz: 1, fp: 2, sfp: 0.5, rf: 0.3, ppp: 0.5, fff: 0.5}
hairpins: {chance: 0.4, rate: [0.1, 0.4]}
pedal: {chance: 0.2, rate: [0.1, 0.7]}
articulations:
  chance: 0.4
  rate: [0.05, 0.25]
  choices: {staccato: 6, wedge: 2, accent: 3, tenuto: 1.5, marcato: 1}
ornaments:
  chance: 0.35
  rate: [0.05, 0.3]
  choices: {trill: 4, pralltriller: 3, mordent: 1.5, turn: 2, fermata: 1, arpeggio: 3}
fingerings: {chance: 0.32, rate: [0.3, 1.0]}
slurs: {chance: 0.35, rate: [0.1, 0.5]}
grace_notes: {chance: 0.2, rate: [0.03, 0.15]}
cautionary_accidentals: {chance: 0.2, rate: [0.01, 0.06]}
double_dots: {chance: 0.35, rate: [0.2, 0.7]}
tremolos: {chance: 0.18, rate: [0.04, 0.2]}
clef_changes: {chance: 0.3, rate: [0.04, 0.2]}
octave_lines: {chance: 0.15, rate: [0.05, 0.25]}

# Keyboard writing. Of the bars in `rate`, only those whose notes suit the change get it.
split_chords: {chance: 0.35, rate: [0.3, 0.9]}
held_notes: {chance: 0.3, rate: [0.2, 0.8]}
crossed_staves: {chance: 0.35, rate: [0.4, 1.0]}
long_arpeggios: {chance: 0.25, rate: [0.1, 0.5]}
merged_voices: {chance: 0.2, rate: [0.7, 1.0]}

repeats: {chance: 0.25, rate: [0.03, 0.1]}
rehearsal_marks: {chance: 0.15, rate: [0.04, 0.12]}
jumps: {chance: 0.25, rate: [0.03, 0.1]}
metronome_marks: {chance: 0.25, rate: [0.0, 0.03]}
# Only in music on one staff.
long_rests: {chance: 0.4, rate: [0.03, 0.12]}
cues: {chance: 0.3, rate: [0.04, 0.14]}
slashes: {chance: 0.3, rate: [0.08, 0.3]}
bar_repeats: {chance: 0.35, rate: [0.08, 0.25]}

vocabulary:
  # The share of terms that give way to strings of random syllables. People's names are always such strings.
  made_up: 0.25
  forms: [Sonata, Sonate, Sonatina, Suite, Quartet, Quartett, Quatuor, Trio, Prelude, Präludium, Fuga, Étude,
    Nocturne, Valse, Waltz, Mazurka, Polonaise, Menuetto, Scherzo, Rondo, Romanze, Lied, Song, Chanson, Aria,
    March, Marsch, Ballade, Impromptu, Intermezzo, Capriccio, Toccata, Gavotte, Sarabande, Gigue, Serenade,
    Variations, Fantasia, Concerto, Symphony, Overture, Finale, Hymn, Polka, Tango, Blues]
  tempos: [Allegro, Allegretto, Andante, Andantino, Adagio, Adagietto, Largo, Larghetto, Lento, Grave, Moderato,
    Presto, Prestissimo, Vivace, Vivo, Maestoso, Sostenuto, Tempo I, Tempo primo, Più mosso, Meno mosso,
    Poco adagio, Molto allegro, Tempo di Valse, Tempo di Minuetto, Alla marcia, Langsam, Sehr langsam, Mässig,
    Lebhaft, Schnell, Bewegt, Ruhig, Etwas geschwind, Innig, Lent, Modéré, Vif, Animé, Assez vite, Slowly, Slow,
    Fast, Moderately, Brightly, Medium swing, Trio, Coda]
  qualifiers: [assai, molto, con brio, con moto, con fuoco, con spirito, ma non troppo, non tanto, moderato,
    vivace, cantabile, espressivo, grazioso, agitato, maestoso, sostenuto, giocoso, tranquillo, appassionato,
    scherzando, e mesto, un poco, quasi allegretto]
  expressions: [cresc., cresc., cresc., cresc., cres., crescendo, dim., dim., dimin., decresc., dolce, dolce,
    espress., espressivo, legato, staccato, stacc., ten., rit., ritard., riten., rall., accel., a tempo,
    in tempo, poco rit., poco a poco, sempre, simile, marcato, marc., leggiero, cantabile, sostenuto,
    tranquillo, animato, agitato, calando, morendo, smorz., stringendo, rubato, con forza, con anima,
    sotto voce, mezza voce, una corda, tre corde, con sord., senza sord., pizz., arco, div., unis., solo, tutti,
    ad lib., colla parte, sempre legato, molto espr., più, subito, loco, m.d., m.g., L.H., R.H., Fine, zart,
    ausdrucksvoll, leise, cédez, en dehors, doux, retenu]
  instruments: [Violino I, Violino II, Violin, Violine, Violon, Viola, Alto, Bratsche, Violoncello, Cello,
    Basso, Contrabasso, Flauto, Flute, Oboe, Hautbois, Clarinetto, Clarinet in A, Fagotto, Bassoon, Corno,
    Horn in F, Tromba, Trumpet, Trombone, Timpani, Piano, Pianoforte, Klavier, Cembalo, Organ, Harp, Guitar,
    Voice, Voce, Canto, Chant, Gesang, Singstimme, Soprano, Tenor, Bass]
