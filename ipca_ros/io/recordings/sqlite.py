"""The messages of a damaged sqlite3 bag. See https://sqlite.org/fileformat.html.

SQLite finds rows through inner pages, which may lie in the lost end of the file even where the
rows do not. So the pages that hold rows are looked for one by one.
"""

import struct
from collections.abc import Iterator
from contextlib import suppress

from ipca_ros.io.recordings.stored import Stored

MAGIC = b"SQLite format 3\0"
_TABLE_LEAF = 13  # the first byte of a page of rows
_FIXED_SIZES = (0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0)  # bytes of a value of serial type 0 to 11

_Value = int | str | memoryview | None


def ends_within_a_page(data: memoryview) -> bool:
    """SQLite would fill such a page with zeros, and report nothing."""
    return len(data) % _page_size(data) != 0


def rescue(data: memoryview) -> Iterator[Stored]:
    """Rows are told apart by their columns, which every version of rosbag2 starts alike."""
    topics: dict[int, tuple[str, str]] = {}
    messages: dict[int, int] = {}  # each row's place in the file
    for place in _cells(data):
        with suppress(IndexError, ValueError, struct.error):  # the row is not whole
            match _row(data, place):
                case number, [None, str(topic), str(kind), "cdr", *_]:
                    topics[number] = topic, kind
                case number, [None, int(), int(), memoryview()]:
                    messages[number] = place
    for number in sorted(messages):
        match _row(data, messages[number]):
            case _, [None, int(owner), int(received), memoryview() as body] if owner in topics:
                yield Stored(*topics[owner], received, body)


def _page_size(data: memoryview) -> int:
    (size,) = struct.unpack_from(">H", data, 16)
    return size if size > 1 else 65536


def _cells(data: memoryview) -> Iterator[int]:
    """The place of each row. The first page is left out, as it holds only the schema."""
    size = _page_size(data)
    for page in range(size, len(data) - size + 1, size):
        if data[page] == _TABLE_LEAF:
            with suppress(struct.error):
                (count,) = struct.unpack_from(">H", data, page + 3)
                for offset in struct.unpack_from(f">{count}H", data[page : page + size], 8):
                    yield page + offset


def _row(data: memoryview, place: int) -> tuple[int, list[_Value]]:
    """A row's id and its values."""
    length, place = _varint(data, place)
    number, place = _varint(data, place)
    record = _payload(data, place, length)
    header_end, place = _varint(record, 0)
    values, start = [], header_end
    while place < header_end:
        serial_type, place = _varint(record, place)
        size = _FIXED_SIZES[serial_type] if serial_type < 12 else (serial_type - 12) // 2
        values.append(_value(serial_type, record[start : start + size]))
        start += size
    if start != length:
        raise ValueError("the values do not fill the row")
    return number, values


def _payload(data: memoryview, place: int, length: int) -> memoryview:
    """A long row starts on its own page, and goes on in a chain of overflow pages."""
    if length > len(data):
        raise ValueError("the row is longer than the file")
    # These are the format's U, X, M and K, from its section on B-tree pages.
    size = _page_size(data)
    most, least = size - 35, (size - 12) * 32 // 255 - 23
    if length <= most:
        return data[place : place + length]
    local = least + (length - least) % (size - 4)
    if local > most:
        local = least
    pieces, link = [data[place : place + local]], place + local
    for done in range(local, length, size - 4):
        (page,) = struct.unpack_from(">I", data, link)
        link = (page - 1) * size
        if not 0 < link <= len(data) - size:
            raise ValueError("an overflow page is lost")
        pieces.append(data[link + 4 : link + size][: length - done])
    return memoryview(b"".join(pieces))


def _value(serial_type: int, raw: memoryview) -> _Value:
    if 1 <= serial_type <= 6:
        return int.from_bytes(raw, "big", signed=True)
    if serial_type in (8, 9):  # the numbers 0 and 1, which take no room
        return serial_type - 8
    if serial_type < 12:
        return None
    return str(raw, "utf-8") if serial_type % 2 else raw


def _varint(data: memoryview, place: int) -> tuple[int, int]:
    """A number of seven bits a byte, and the place after it. No length or id here needs nine."""
    number = 0
    for end in range(place + 1, place + 9):
        more, bits = divmod(data[end - 1], 128)
        number = 128 * number + bits
        if not more:
            return number, end
    raise ValueError("the number does not end")
