"""What a result tells its reader, in a form that code can tell apart too."""

from typing import Self


class Note(str):
    """A sentence for the reader. It is a string, and also has a `kind`, such as "scenario" or "left_out".

    Code that treats some notes specially looks at the kind, so any sentence can be reworded safely.
    """

    kind: str

    def __new__(cls, kind: str, text: str) -> Self:
        note = super().__new__(cls, text)
        note.kind = kind
        return note

    @property
    def text(self) -> str:
        """The sentence alone."""
        return str(self)

    def __getnewargs__(self) -> tuple[str, str]:  # type: ignore[override]
        return self.kind, self.text
