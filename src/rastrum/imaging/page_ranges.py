"""Pages as a print dialogue takes them: `1-3,7,10-`."""

import re
import sys
from dataclasses import dataclass
from typing import Self

from rastrum.errors import RastrumError

_SPAN = re.compile(r"([0-9]{1,9})|([0-9]{0,9}) *[-–:] *([0-9]{0,9})")


@dataclass(frozen=True)
class PageRange:
    spans: tuple[range, ...] = (range(1, sys.maxsize),)  # pages count from 1

    @classmethod
    def parse(cls, text: str) -> Self:
        spans = []
        for piece in re.split("[,;]", text.strip(" ,;")):
            match = _SPAN.fullmatch(piece.strip())
            span = match and range(
                int(match[1] or match[2] or 1), int(match[1] or match[3] or sys.maxsize - 1) + 1
            )
            if not span or span.start < 1:
                raise RastrumError(f"'{text}' is not a range of pages, such as 1-3,7,10- (they count from 1)")
            spans.append(span)
        return cls(tuple(spans))

    def __contains__(self, number: int) -> bool:
        return any(number in span for span in self.spans)

    def check(self, count: int, name: object) -> None:
        """A span may run past the last of `count` pages, but not start there."""
        if beyond := [span.start for span in self.spans if span.start > count]:
            raise RastrumError(f"{name}: it has {count} page{'s' * (count != 1)}, and no page {min(beyond)}")


ALL_PAGES = PageRange()
