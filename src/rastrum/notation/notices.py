"""Rights notices, wherever a file has put them, and what they allow."""

import re

_COPYING = (
    r"(?:cop(?:y|ied|ying)|photocop\w+|reproduc\w+|(?:re)?distribut\w+|publi(?:sh\w*|cation)|shar(?:ed?|ing))"
)

# A claim alone, which a licence beside it may answer.
CLAIM = re.compile(r"(?i)©|℗|\bcopyright|\bcopr\.|\(c\) ?[12][0-9]{3}|\b(?:by|with) (?:kind )?permission")
# Terms that stand whatever licence the collection has.
RESTRICTION = re.compile(
    r"(?i)(?<!no )(?<!some )rights (?:are )?reserved|rechte vorbehalten|droits r[ée]serv[ée]s|derechos reservados"
    r"|diritti (?:sono )?riservati|direitos reservados|rechten voorbehouden|prawa zastrze[żz]one|права защищены"
    rf"|(?:not (?:to )?be|not for|\bdo not|\bdon't|\b(?:may|must) not) (?:further )?(?:{_COPYING}|resale)\b"
    r"|\bno (?:further |unauthori[sz]ed )?(?:(?:photo)?copying|reproduction|(?:re)?distribution)\b"
    rf"|\b{_COPYING}[^.]{{0,60}}\b(?:prohibited|forbidden|illegal|not (?:allowed|permitted))\b"
    rf"|\b(?:may|can) (?:\w+ ){{0,3}}(?:{_COPYING}|used)[^.]{{0,80}}\b(?:provided|only)\b"
    r"|\b(?:use|purposes?|study|perusal) only\b|\bonly for \w+ use\b|\bno commercial use\b|\bnot for commercial\b"
    r"|\b(?:without|requires?) (?:\w+ ){0,3}(?:permission|consent)\b|\bnot be (?:altered|sold|used)\b"
)
GRANT = re.compile(
    r"(?i)\bCC[ -]?(?:0|zero|BY)\b|creative ?commons|(?<!not in the )(?<!not )public[ -]?domain|\bno rights reserved"
    r"|music21 corpus terms"  # the starter's licence, though it speaks of permission
)


def is_notice(text: str) -> bool:
    """Whether a line of a score speaks of rights."""
    return any(pattern.search(text) for pattern in (CLAIM, RESTRICTION, GRANT))


def commented_notices(text: str) -> list[str]:
    """The notices among the fields and comments of ABC or kern."""
    lines = re.findall(r"(?m)^[ \t]*(?:[A-Z+]:|%%[\w-]+|%+|!!![^:\n]*:|!!+)(?:abc-copyright)?(.*)", text)
    return [line.strip(' \t"') for line in lines if is_notice(line)]
