"""The data behind the transcript browser, assets/browser.js, packed to fit a budget."""

import json
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from soba_agent.records import SOURCES, Language, Told
from soba_agent.report import telling
from soba_agent.report.telling import Scene
from soba_agent.report.text import plural, printable, shorten

LONGEST_TEXT = 6000
LONGEST_LABEL = 300
MOST_RESULTS = 4000  # each takes most of a millisecond to read and to tell


@dataclass(frozen=True)
class Transcripts:
    json: str  # safe inside a script element
    quartets: int
    left_out: list[str]  # sentences


def pack(
    quartets: Iterable[Sequence[Told]],
    total: int,
    budget: int,
    languages: Mapping[str, Language],  # by variant
    replicates: bool,
) -> Transcripts:
    """Take whole quartets, in order, until the next would pass `budget` bytes or MOST_RESULTS."""
    pool = _Pool()
    chunks: list[str] = []
    results = bare = cut = 0
    full = False
    for quartet in quartets:
        rows = list(_rows(quartet, pool, languages, replicates))
        chunk = json.dumps([pool.fresh, rows], ensure_ascii=False, separators=(",", ":"))
        chunk = chunk.replace("<", "\\u003c")
        budget -= len(chunk.encode()) + 1
        results += len(quartet)
        if full := budget < 0 or (results > MOST_RESULTS and bool(chunks)):
            break
        chunks.append(chunk)
        pool.fresh = []
        bare += sum(trace is None for _, trace in quartet)
        cut = pool.cut
    left_out = []
    if len(chunks) < total:
        reason = "to keep this file small" if full else "since the rest have no results"
        left_out.append(f"This shows {len(chunks):,} of {plural(total, 'quartet')}, {reason}.")
    if cut:
        left_out.append(f"Texts over {LONGEST_TEXT:,} characters are cut short ({cut:,} of them).")
    if cut or full:
        left_out.append("The command “soba show” gives any trial in full.")
    if bare:
        left_out.append(f"The run holds no transcript for {plural(bare, 'result')}.")
    return Transcripts(f"[{','.join(chunks)}]", len(chunks), left_out)


class _Pool:
    """Numbers each distinct line and scene, so that what trials share is stored once."""

    def __init__(self) -> None:
        self.numbers: dict[Hashable, int] = {}
        self.fresh: list[Hashable] = []
        self.cut = 0

    def add(self, item: Hashable) -> int:
        if item not in self.numbers:
            self.numbers[item] = len(self.numbers)
            self.fresh.append(item)
        return self.numbers[item]

    def line(self, kind: str, label: str, text: str) -> int:
        line = kind, label, self.add(shorten(text, LONGEST_TEXT))
        self.cut += len(text) > LONGEST_TEXT and line not in self.numbers
        return self.add(line)

    def scene(self, scene: Scene) -> int:
        return self.add((scene.title, scene.iteration, *(self.line(*line) for line in scene.lines)))


def _rows(
    quartet: Sequence[Told], pool: _Pool, languages: Mapping[str, Language], replicates: bool
) -> Iterator[dict[str, object]]:
    """One row for the four arms under each protocol, variant and replicate."""
    groups: dict[Hashable, list[Told]] = {}
    for result, trace in quartet:
        groups.setdefault(result.key[1:], []).append((result, trace))
    for group in groups.values():
        first = group[0][0]
        arms = {told[0].source: _arm(told, languages[first.variant], pool) for told in group}
        labels = {
            "id": first.id.removesuffix(f"-{first.source}"),
            "entity": first.entity,
            "old": first.old_value,
            "new": first.new_value,
            "protocol": first.protocol,
            "variant": first.variant,
            "expected": first.expected,
            "trap": first.trap or "no trap",
            "domain": first.domain,
            "place": telling.place(first, len(languages) > 1, replicates),
            "setting": telling.setting(first),
        }
        yield {
            **{key: pool.add(_label(text)) for key, text in labels.items()},
            "arms": [arms.get(source) for source in SOURCES],
        }


def _arm(told: Told, language: Language, pool: _Pool) -> list[object]:
    result, ending = told[0], telling.ending(*told, language)
    return [
        result.outcome,
        telling.judge(result, result.outcome)[0],
        result.retention and result.retention.diagnosis,
        [pool.line(say.tone, say.lead, printable(say.text)) for say in ending],
        [pool.scene(scene) for scene in telling.scenes(*told, language)],
    ]


def _label(text: str) -> str:
    return shorten(printable(text), LONGEST_LABEL)
