"""Reading a query string. Nothing in it is passed over in silence."""

import re
from collections.abc import Collection
from urllib.parse import parse_qsl

from starlette.requests import Request

from router.server.replies import Refusal

# Plain decimals only: float() would also take "nan", "1_0" and other scripts' digits.
NUMBER = r"-?(?:[0-9]{1,12}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?"
_NUMBER = re.compile(NUMBER)


class Query:
    def __init__(self, request: Request, names: Collection[str]) -> None:
        self._values: dict[str, str] = {}
        for name, value in parse_qsl(request.scope["query_string"].decode(errors="replace"), True):
            if name not in names:
                known = ", ".join(names) or "none"
                raise Refusal("InvalidQuery", f"There is no option {name!r:.40} here. There are: {known}.")
            if self._values.setdefault(name, value) != value:
                raise Refusal("InvalidQuery", f"The option {name} is given twice, with different values.")

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def get(self, name: str) -> str | None:
        return self._values.get(name)

    def text(self, name: str, default: str | None = None) -> str:
        """Return an option's value. One with no default must be given."""
        if (value := self._values.get(name, default)) is None:
            raise Refusal("InvalidQuery", f"The option {name} is missing.")
        return value

    def choice(self, name: str, *values: str) -> str:
        """Return one of the values, by default the first."""
        if (value := self.text(name, values[0])) not in values:
            raise self.misread(name, f"one of {', '.join(values)}")
        return value

    def choices(
        self, name: str, values: Collection[str], default: str = "", code: str = "InvalidQuery"
    ) -> frozenset[str]:
        """Return some of the values, which are joined by commas."""
        chosen = frozenset(filter(None, self.text(name, default).split(",")))
        if not chosen <= set(values):
            raise self.misread(name, f"some of {', '.join(values)}, joined by commas", code)
        return chosen

    def flag(self, name: str, default: bool = False) -> bool:
        return self.choice(name, "true", "false") == "true" if name in self else default

    def number(self, name: str, default: float | None = None) -> float:
        if name not in self and default is not None:
            return default
        return self.as_number(name, self.text(name))

    def numbers(self, name: str, default: Collection[float] | None = None) -> list[float]:
        if name not in self and default is not None:
            return list(default)
        return [self.as_number(name, part.strip()) for part in self.text(name).split(",")]

    def as_number(self, name: str, text: str) -> float:
        if not _NUMBER.fullmatch(text):
            raise self.misread(name, "numbers")
        return float(text)

    def as_count(self, name: str, text: str) -> int:
        if not re.fullmatch("[0-9]{1,9}", text):
            raise self.misread(name, "whole numbers")
        return int(text)

    def misread(self, name: str, wanted: str, code: str = "InvalidQuery") -> Refusal:
        return Refusal(code, f"The option {name} takes {wanted}, not {self.get(name)!r:.60}.")
