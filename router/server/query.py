"""Reading a query string by its options' types. An unknown or unreadable option is refused, never ignored."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar
from urllib.parse import parse_qsl

from router.server.replies import Refusal

# Plain decimals only: float() would also take "nan", "1_0" and other scripts' digits.
NUMBER = r"-?(?:[0-9]{1,12}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?"
_NUMBER = re.compile(NUMBER)

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Option(ABC, Generic[T]):
    """One option of a request. Each subclass is a type: it reads the text, and describes it for OpenAPI."""

    name: str
    about: str = ""
    default: str | None = None  # as a request would write it
    required: bool = False

    @abstractmethod
    def read(self, text: str) -> T:
        """Return the value that the text stands for, or raise a Refusal."""

    def schema(self) -> dict[str, Any]:
        return {"type": "string"}

    def shown_default(self) -> Any:
        """Return the default as a value of the schema's type."""
        return self.default

    def misread(self, text: str, wanted: str, code: str = "InvalidQuery") -> Refusal:
        """Return the refusal of a text that is not what this option takes."""
        return Refusal(code, f"The option {self.name} takes {wanted}, not {text!r:.60}.")

    def number(self, text: str) -> float:
        if not _NUMBER.fullmatch(text):
            raise self.misread(text, "numbers")
        return float(text)

    def count(self, text: str) -> int:
        if not re.fullmatch("[0-9]{1,9}", text):
            raise self.misread(text, "whole numbers")
        return int(text)


class Text(Option[str]):
    def read(self, text: str) -> str:
        return text


class Flag(Option[bool]):
    def read(self, text: str) -> bool:
        if text not in ("true", "false"):
            raise self.misread(text, "one of true, false")
        return text == "true"

    def schema(self) -> dict[str, Any]:
        return {"type": "boolean"}

    def shown_default(self) -> bool:
        return self.default == "true"


@dataclass(frozen=True, eq=False, kw_only=True)
class Choice(Option[str]):
    values: Sequence[str]

    def read(self, text: str) -> str:
        if text not in self.values:
            raise self.misread(text, f"one of {', '.join(self.values)}")
        return text

    def schema(self) -> dict[str, Any]:
        return {"type": "string", "enum": list(self.values)}


@dataclass(frozen=True, eq=False, kw_only=True)
class Choices(Option[frozenset[str]]):
    """Some of the values, joined by commas."""

    values: Sequence[str]
    code: str = "InvalidQuery"  # of the refusal of any other value

    def read(self, text: str) -> frozenset[str]:
        chosen = frozenset(filter(None, text.split(",")))
        if not chosen.issubset(self.values):
            raise self.misread(text, f"some of {', '.join(self.values)}, joined by commas", self.code)
        return chosen

    def schema(self) -> dict[str, Any]:
        return {"type": "array", "items": {"type": "string", "enum": list(self.values)}}

    def shown_default(self) -> list[str]:
        return sorted(self.read(self.default or ""))


@dataclass(frozen=True, eq=False, kw_only=True)
class Count(Option[int]):
    """A whole number, or one of the `words` that stand for one, such as "true" for 1."""

    words: Mapping[str, int] = field(default_factory=dict)

    def read(self, text: str) -> int:
        return self.words[text] if text in self.words else self.count(text)

    def schema(self) -> dict[str, Any]:
        return {"type": "string" if self.words else "integer"}

    def shown_default(self) -> Any:
        return self.default if self.words else int(self.default or 0)


class Number(Option[float]):
    def read(self, text: str) -> float:
        return self.number(text)

    def schema(self) -> dict[str, Any]:
        return {"type": "number"}

    def shown_default(self) -> float:
        return float(self.default or 0)


class Positive(Number):
    def read(self, text: str) -> float:
        if (number := self.number(text)) <= 0:
            raise Refusal("InvalidOptions", f"The option {self.name} must be above 0.")
        return number


class Numbers(Option[list[float]]):
    """Numbers joined by commas."""

    def read(self, text: str) -> list[float]:
        return [self.number(part.strip()) for part in text.split(",")]


class Indices(Option[list[int] | None]):
    """Positions among the coordinates, joined by semicolons. `all` is read as None."""

    def read(self, text: str) -> list[int] | None:
        return None if text == "all" else [self.count(part) for part in text.split(";")]


class ForEach(Option[list[str]]):
    """A text for each coordinate, joined by semicolons. Any of them may be empty."""

    def read(self, text: str) -> list[str]:
        return text.split(";") if text else []


class Query(dict[Option[Any], Any]):
    """A request's options. `query[option]` is the value of one, or its default, read on first use."""

    def __init__(self, query_string: bytes, options: Iterable[Option[Any]]) -> None:
        self._texts: dict[str, str] = {}
        names = [option.name for option in options]
        for name, text in parse_qsl(query_string.decode(errors="replace"), True):
            if name not in names:
                known = ", ".join(names) or "none"
                raise Refusal("InvalidQuery", f"There is no option {name!r:.40} here. There are: {known}.")
            if self._texts.setdefault(name, text) != text:
                raise Refusal("InvalidQuery", f"The option {name} is given twice, with different values.")

    def __missing__(self, option: Option[T]) -> T:
        if (text := self._texts.get(option.name, option.default)) is None:
            raise Refusal("InvalidQuery", f"The option {option.name} is missing.")
        value = self[option] = option.read(text)
        return value

    if TYPE_CHECKING:

        def __getitem__(self, option: Option[T]) -> T: ...

    def given(self, option: Option[T]) -> T | None:
        """Return the value of an option that the request may leave out, or None."""
        return self[option] if option.name in self._texts else None
