"""Musical time, in whole ticks: integers are exact, and several times as fast as fractions."""

from math import lcm

# Divisible by every note value down to a dotted 1024th, under any tuplet up to 64, and under nested common ones.
WHOLE = lcm(*range(1, 65)) * 2**12 * 3**2 * 5 * 7
QUARTER = WHOLE // 4
EIGHTH = WHOLE // 8
