"""Reading Protocol Buffers in bulk: one field of thousands of messages at a time, as an array.

A block of a PBF file holds thousands of small messages. Libraries hand each to Python as an object, which
takes many times longer than all the rest of preparing a map. The encoding is at protobuf.dev.
"""

import numpy as np

from router.core.arrays import Array, from_zigzag, offsets
from router.core.kernel import inlined, kernel, signed

# The payload of a field is data[start:end], whether it is a number, a list of numbers, a text or a message.
FIELD = np.dtype([("message", "i8"), ("number", "i8"), ("start", "i8"), ("end", "i8")])
VARINT, FIXED_64, HAS_LENGTH, FIXED_32 = 0, 1, 2, 5  # the wire types
MALFORMED = -1


class Messages:
    """Messages of one type. Methods take a field's number, and raise ValueError if the data is malformed."""

    def __init__(self, data: Array, spans: Array) -> None:
        self.data, self._count = data, len(spans)
        field_count = _checked(_list_fields(data, spans, np.empty(0, FIELD)))
        self._fields = np.empty(field_count, FIELD)
        _list_fields(data, spans, self._fields)

    @classmethod
    def of(cls, data: bytes) -> "Messages":
        """Return the one message that these bytes are."""
        return cls(np.frombuffer(data, np.uint8), np.array([(0, 0, 0, len(data))], FIELD))

    def __len__(self) -> int:
        return self._count

    def spans(self, number: int) -> Array:
        """Return a FIELD record for each time that the field occurs."""
        return self._fields.take(np.flatnonzero(self._fields["number"] == number))

    def children(self, number: int) -> "Messages":
        return Messages(self.data, self.spans(number))

    def payloads(self, number: int) -> list[bytes]:
        return [self.data[span["start"] : span["end"]].tobytes() for span in self.spans(number)]

    def lists(self, number: int) -> tuple[Array, Array]:
        """Return the field's numbers in all the messages, end to end, and how many each message has."""
        spans = self.spans(number)
        values = np.empty((spans["end"] - spans["start"]).sum(), np.int64)
        counts = np.zeros(len(self), np.int64)
        return values[: _checked(_read_varints(self.data, spans, values, counts))], counts

    def numbers(self, number: int, default: int = 0) -> Array:
        """Return the field's one number in each message."""
        values, counts = self.lists(number)
        numbers = np.full(len(self), default)
        numbers[counts > 0] = values
        return numbers

    def sums(self, number: int) -> tuple[Array, Array]:
        """Do as `lists`, for signed numbers that are each stored as the step from the one before."""
        steps, counts = self.lists(number)
        totals = offsets(from_zigzag(steps))
        return totals[1:] - np.repeat(totals[offsets(counts)[:-1]], counts), counts


def _checked(count: int) -> int:
    if count == MALFORMED:
        raise ValueError("a block is malformed")
    return count


@inlined
def _varint(data: Array, at: int, end: int) -> tuple[int, int]:
    """Return the number at this place and the place after it, which is past `end` if it is malformed."""
    value = 0
    shift = 0
    while at < end and shift < 64:
        byte = signed(data[at])
        value |= (byte & 0x7F) << shift
        at += 1
        if byte < 0x80:
            return value, at
        shift += 7
    return 0, end + 1


@kernel
def _list_fields(data: Array, spans: Array, fields: Array) -> int:
    """Count the fields of the messages in `spans`, and record as many as `fields` has room for."""
    count = 0
    for message in range(len(spans)):
        at = spans[message].start
        end = spans[message].end
        while at < end:
            key, start = _varint(data, at, end)
            wire_type = key & 7
            if wire_type == VARINT:
                at = _varint(data, start, end)[1]
            elif wire_type == HAS_LENGTH:
                length, start = _varint(data, start, end)
                at = start + length
            elif wire_type == FIXED_64:
                at = start + 8
            elif wire_type == FIXED_32:
                at = start + 4
            else:
                return MALFORMED
            if not start <= at <= end:
                return MALFORMED
            if count < len(fields):
                fields[count].message = message
                fields[count].number = key >> 3
                fields[count].start = start
                fields[count].end = at
            count += 1
    return count


@kernel
def _read_varints(data: Array, spans: Array, values: Array, counts: Array) -> int:
    """Read the numbers in `spans` into `values`, count them by message, and return how many there are."""
    count = 0
    for index in range(len(spans)):
        at = spans[index].start
        end = spans[index].end
        before = count
        while at < end:
            values[count], at = _varint(data, at, end)
            count += 1
        if at > end:
            return MALFORMED
        counts[spans[index].message] += count - before
    return count
