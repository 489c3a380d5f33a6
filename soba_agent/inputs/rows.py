"""Rows of named cells from CSV, JSON Lines, JSON or YAML, with every cell as it was typed."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches
from itertools import count
from pathlib import Path

from soba_agent.errors import InputError
from soba_agent.inputs.text import read_text, storable
from soba_agent.inputs.yaml_file import parse_yaml

MAX_TITLE_LINES = 50
MAX_NAME = 80  # characters that are kept of a column's name
MAX_BROKEN_LINES = 100  # of JSON Lines, after which the file is given up

Row = tuple[str, object]
"""Where a row stands, such as "line 7", and the row: or the InputError that says why it is bad."""

_SYNONYMS = {
    "question": ("query", "prompt", "ask", "pregunta"),
    "domain": ("category", "topic", "categoria", "dominio"),
}
# A column such as `old` or `new` is the user's own. Only a slip of the pen is taken for these.
_RARE = ("oldaliases", "newaliases")
_LEFT_OUT = re.compile(r"$|#|Unnamed: \d+$")  # the last is what pandas calls a nameless column
_SEPARATORS = ",;\t|"
_SPREADSHEETS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers"}
_SPREADSHEET_ERROR = re.compile(r"#(?:N/[AD]|[¡¿]?(?:REF|VALUE|VALOR|NAME|NOMBRE|NUM|DIV/0)[!?])")
_TEXT_FORMULA = re.compile(r'="([^"]*)"')  # how exports keep a spreadsheet from eating zeros
_BLANK = re.compile(r"[\s\ufeff]*")


def read_rows(
    path: Path, *, required: Sequence[str], optional: Sequence[str], wrapper: str
) -> Iterator[Row]:
    """The rows of a file, by its extension. A list may also stand under the key `wrapper`."""
    suffix = path.suffix.lower()
    if suffix in _SPREADSHEETS:
        raise InputError(f'{path}: spreadsheets are not read. Save the sheet as "CSV UTF-8".')
    text = read_text(path)
    if suffix in (".yaml", ".yml"):
        return _yaml_rows(path, text, required, wrapper)
    if suffix in (".jsonl", ".ndjson", ".json") or re.match(r"\s*+(?:\[\s*+)?\{", text):
        return _json_rows(path, text, wrapper)
    return _table_rows(path, text, required, optional)


def column_names(
    keys: Collection[object], required: Sequence[str], optional: Sequence[str]
) -> list[str | None]:
    """For each key the known name that it spells, or else its own. None: leave the column out.

    A key that resembles a known name is refused: its data would go unused in silence.
    """
    known = {_squeezed(name): name for name in (*required, *optional)}
    texts = ["" if key is None else storable(str(key)).strip()[:MAX_NAME] for key in keys]
    singular = {
        spelling.removesuffix("es"): known[spelling] for spelling in _RARE if spelling in known
    }
    spellings = known | singular
    names = [None if text.startswith("#") else spellings.get(_squeezed(text)) for text in texts]
    for name in names:
        if name and names.count(name) > 1:
            raise InputError(f"{name} is given twice.")
    absent = {key: name for key, name in known.items() if name not in names and key not in _RARE}
    for text, name in zip(texts, names, strict=True):
        if name or text.startswith("#") or not (key := _squeezed(text)):
            continue
        close = (
            get_close_matches(key, known, cutoff=0.85)
            or get_close_matches(key, absent, cutoff=0.7)
            or [each for each in absent if each in key or each.startswith(key)]
            or [each for each in absent if key in _SYNONYMS.get(each, ())]
        )
        if close:
            raise InputError(
                f"unknown name {text!r}. Did you mean {known[close[0]]!r}? "
                "If not, rename it, or start it with '#' to have it ignored."
            )
    for index, text in enumerate(texts):
        if not names[index] and not _LEFT_OUT.match(text):
            numbered = (f"{text}.{n}" if n else text for n in count())  # as pandas names repeats
            names[index] = next(name for name in numbered if name not in names)
    return names


def _squeezed(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _yaml_rows(path: Path, text: str, required: Sequence[str], wrapper: str) -> Iterator[Row]:
    data, lines = parse_yaml(text, str(path), as_text=True)
    items = _items(data, wrapper) if data is not None else []
    prefix = (wrapper,) if isinstance(data, dict) and wrapper in data else ()
    needed = set(map(_squeezed, required))  # in these, `null` is a value like any other
    for index, row in enumerate(items):
        if isinstance(row, dict):
            row = {k: v for k, v in row.items() if v not in ("null", "~") or _squeezed(k) in needed}
        yield f"line {lines.get((*prefix, index), 1)}", row


def _items(data: object, wrapper: str) -> list[object]:
    if isinstance(data, dict) and list(data) == [wrapper]:
        data = data[wrapper]
    return data if isinstance(data, list) else [data]


def _json_rows(path: Path, text: str, wrapper: str) -> Iterator[Row]:
    def unique(pairs: list[tuple[str, object]]) -> dict[str, object] | InputError:
        row: dict[str, object] = {}
        for key, value in pairs:
            if key in row:
                return InputError(f"{key[:40]!r} is given twice.")
            row[key] = "true" if value is True else "false" if value is False else value
        return row

    decoder = json.JSONDecoder(object_pairs_hook=unique, parse_int=str, parse_float=str)
    one_a_line = re.search(r"^\{.*\n\s*+\{", text, re.MULTILINE) is not None
    line, start, end, broken = 1, 0, 0, 0
    while (blank := _BLANK.match(text, end)) and blank.end() < len(text):
        line += text.count("\n", start, blank.end())
        start = blank.end()
        try:
            data, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            broken += 1
            if one_a_line and broken <= MAX_BROKEN_LINES:  # the next line starts afresh
                end = text.find("\n", start) + 1 or len(text)
                column = f", column {error.colno}" * (error.lineno == line)
                yield f"line {line}{column}", InputError(f"not valid JSON ({error.msg}).")
                continue
            origin = f" in the value that starts on line {line}" if error.lineno > line else ""
            place = f"{path}, line {error.lineno}, column {error.colno}"
            raise InputError(f"{place}: not valid JSON{origin} ({error.msg}).") from None
        except RecursionError:
            raise InputError(f"{path}, line {line}: nested too deeply.") from None
        for index, row in enumerate(_items(data, wrapper), 1):
            yield f"line {line}" if row is data else f"item {index}", row


def _table_rows(
    path: Path, text: str, required: Sequence[str], optional: Sequence[str]
) -> Iterator[Row]:
    if not text.strip():
        return
    lines = text.split("\n", MAX_TITLE_LINES + 1)
    skipped, separator = _find_header(path, lines[: MAX_TITLE_LINES + 1], required)
    records = _records(path, "\n".join(lines[skipped:]), separator, skipped)
    header_line, header = next(records)
    named = [index for index, cell in enumerate(header) if cell]
    where = f"{path}, line {header_line}"
    try:
        names = column_names([header[index] for index in named], required, optional)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    if missing := [name for name in required if name not in names]:
        needed = ", ".join(required)
        raise InputError(f"{where}: the header has no column {missing[0]!r}. It needs {needed}.")
    columns = dict(zip(named, names, strict=True))
    for line, cells in records:
        if cells == header or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        row: object
        try:
            row = _table_row(cells, len(header), columns, required, optional, separator)
        except InputError as error:
            row = error
        yield f"line {line}", row


def _table_row(
    cells: list[str],
    header_cells: int,
    columns: dict[int, str | None],  # the name of each column that has a heading
    required: Sequence[str],
    optional: Sequence[str],
    separator: str,
) -> dict[str, str]:
    width = max(columns) + 1
    # A stray separator shifts the later cells. Empty cells at the end may be let go only when
    # the last column is never empty, since a shift then shows.
    fits = len(cells) == header_cells or (len(cells) >= width and columns[width - 1] in required)
    if not fits or any(cells[width:]):
        advice = f" Put a cell that holds {separator!r} in quotes." * (len(cells) > width)
        expected = header_cells if len(cells) != header_cells else width
        raise InputError(f"{len(cells)} cell(s), but the header has {expected}.{advice}")
    for index, cell in enumerate(cells):
        row_number = index == 0 and cell.isdigit()  # as pandas and R write it
        if cell and index not in columns and not row_number:
            raise InputError(f"column {index + 1} has no name.")
    row = {name: cells[index] for index, name in columns.items() if name}
    known = (cell for name, cell in row.items() if name in required or name in optional)
    if broken := next(filter(_SPREADSHEET_ERROR.fullmatch, known), None):
        raise InputError(f"{broken} is a spreadsheet's error, not text.")
    return row


def _find_header(path: Path, lines: list[str], required: Sequence[str]) -> tuple[int, str]:
    """The index of the first line that names the most required columns, and its separator."""
    wanted = [_squeezed(name) for name in required]

    def cells(line: str, separator: str) -> list[str]:
        return [cell for cell in map(_squeezed, line[:2000].split(separator)) if cell]

    def score(candidate: tuple[int, str]) -> int:
        found = cells(lines[candidate[0]], candidate[1])
        return sum(bool(get_close_matches(name, found, cutoff=0.8)) for name in wanted)

    best = max(((i, sep) for i in range(len(lines)) for sep in _SEPARATORS), key=score)
    if not score(best):
        raise InputError(
            f"{path}: found no header. It must name the columns {', '.join(required)}, "
            "with commas, semicolons or tabs between them."
        )
    index, separator = best
    width = len(lines[index].split(separator))
    for number, line in enumerate(lines[:index], 1):
        filled = len(cells(line, separator))
        if len(required) <= filled <= width and not line.startswith("#"):
            raise InputError(
                f"{path}, line {number}: this looks like a row, but stands above the header "
                f"(line {index + 1}). Move it below, or start it with '#' if it is a title."
            )
    return best


def _records(
    path: Path, text: str, separator: str, skipped: int
) -> Iterator[tuple[int, list[str]]]:
    """The records that are not blank, each with the line on which it starts."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            if any(cells):
                yield line, [m[1] if (m := _TEXT_FORMULA.fullmatch(c)) else c for c in cells]
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: cannot be split into cells ({error}). "
            'A cell that starts with " must end with one, and a " inside it is written twice.'
        ) from None
