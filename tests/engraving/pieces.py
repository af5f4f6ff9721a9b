"""Short pieces written for the tests of variety."""

from rastrum.notation.abc.reader import read_abc
from rastrum.notation.printed import make_printed

SONG = """X:1
T:Evening Walk
C:Anonymous
M:3/4
L:1/8
Q:1/4=84
%%score 1 {2 | 3}
V:1 name="Voice"
V:2 name="Piano"
V:3 clef=bass
K:D
V:1
Z | Z | "D"A2 d2 cB | "Em7"G3 A B2 | "F#m7b5/C"=c2 A2 F2 | "Gmaj7"B6- | "Adim"B2 (3A_BA ^G2 | "D"A6 |]
w: soft-ly the light fades o-ver the hill and the sea
V:2
!p!(3FAd (3fdA (3FAd | (3GBe (3geB (3GBe | (f2 a2) g>f | !<(!e/f/g/a/ b2 !<)![Bg]2 | !f![Af]2 z2 {e}d2 |
.d.B.G.B d2 | [A=c]2 [_Bd]2 [=Be]2 | !fermata![FAd]6 |]
V:3
D,2 A,2 F,2 | E,2 B,2 G,2 | D,F,A,DA,F, | E,,2 E,2 G,2 | =C,2 F,2 A,2 | [K:clef=treble] G2 B2 D2 |
[K:clef=bass] A,2 G,2 E,2 | D,6 |]
"""


def printed(abc):
    score, repairs = read_abc(abc)
    assert repairs == []
    make_printed(score)
    return score
