"""How to read a user's table: which columns to use, and in which encoding."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Protocol, TypeAlias

from router.core.errors import InputError
from router.core.files import PathLike

STOP_OPTIONS = ("address", "lat", "lon")
TRIP_OPTIONS = ("from_address", "from_lat", "from_lon", "to_address", "to_lat", "to_lon")


class Frame(Protocol):
    """A DataFrame or a GeoDataFrame."""

    @property
    def columns(self) -> Any: ...


@dataclass(frozen=True, eq=False)
class Input:
    """A table, with the options that say how to read it. Every call that takes a table takes one of these.

    Example:
        city.matrix(Input("shops.csv", address="Road,House,Village", encoding="cp1252"))

    Attributes:
        table: A file, a DataFrame, a GeoDataFrame or a list of dicts.
        address, lat, lon: The columns of a stop, if they lack the usual names. An address may be several
            columns, with commas between their names.
        from_address, from_lat, from_lon, to_address, to_lat, to_lon: Likewise for the ends of a trip.
        encoding: That of a CSV file or a Shapefile.
    """

    table: PathLike | Frame | Sequence[Mapping[Any, Any]]
    _: KW_ONLY
    address: str | None = None
    lat: str | None = None
    lon: str | None = None
    from_address: str | None = None
    from_lat: str | None = None
    from_lon: str | None = None
    to_address: str | None = None
    to_lat: str | None = None
    to_lon: str | None = None
    encoding: str = "utf-8"

    @classmethod
    def of(cls, table: "TableLike", **options: Any) -> "Input":
        """Return any table as an `Input`. Options that differ from their defaults replace its own."""
        given = table if isinstance(table, Input) else cls(table)
        changes = {name: value for name, value in options.items() if value != getattr(cls, name)}
        return replace(given, **changes)

    @property
    def file(self) -> PathLike | None:
        """The file that holds the table, or None if the table is in memory."""
        return self.table if isinstance(self.table, str | os.PathLike) else None

    def refuse_other_options(self, allowed: Sequence[str]) -> None:
        """Refuse a column option that means nothing for this kind of table, instead of ignoring it."""
        for name in (*STOP_OPTIONS, *TRIP_OPTIONS):
            if getattr(self, name) is not None and name not in allowed:
                takes = ", ".join([*allowed, "encoding"])
                raise InputError(f"{name}= does not apply to this table, which takes only: {takes}.")


TableLike: TypeAlias = Input | PathLike | Frame | Sequence[Mapping[Any, Any]]


class OptionError(InputError):
    """A table cannot be read without some option.

    The message advises the arguments of `Input`. A command shows `for_command` instead, which advises flags.
    """

    def __init__(self, problem: str, options: Sequence[str] = ()) -> None:
        self.problem = problem
        self.options = options
        arguments = ", ".join(
            'encoding="cp1252"' if name == "encoding" else f"{name}=..." for name in options
        )
        super().__init__(self._advising(f"router.Input(table, {arguments})" if options else ""))

    def for_command(self, flags: Mapping[str, str]) -> str:
        """Return the message for a command. `flags` gives the flag of each of its parameters, by name."""
        # A command that reads two tables has parameters such as from_address and to_address for `address`.
        fitting = [
            f"{flag} cp1252" if name == "encoding" else flag
            for name, flag in flags.items()
            if name in self.options or name.partition("_")[2] in self.options
        ]
        return self._advising(", ".join(fitting))

    def _advising(self, means: str) -> str:
        if not means:
            return self.problem
        subject = "its encoding" if "encoding" in self.options else "the columns to use"
        return f"{self.problem} You can name {subject} with {means}."
