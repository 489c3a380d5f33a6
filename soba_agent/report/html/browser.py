"""The transcript browser, with the data for assets/browser.js packed to fit a budget."""

import json
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence

from markupsafe import Markup

from soba_agent.analysis.figures import Report
from soba_agent.records import SWAPPED, Answer, TracedResult, trial_names
from soba_agent.report.content import diagnosis, transcript
from soba_agent.report.content.lines import Line, TranscriptTurn
from soba_agent.report.content.page import arms, columns
from soba_agent.report.html.templates import render
from soba_agent.report.text import plural, printable, shorten

MAX_LABEL = 300
MAX_RESULTS = 4000  # each takes most of a millisecond to read and to put into words
_AFTER_A_SENTENCE = re.compile(r"(?<=[.!?] )|(?<=\n)")


def browser_html(
    report: Report, quartets: Iterable[Sequence[TracedResult]], total: int, budget: int
) -> str:
    """Take whole quartets, in order, until the next would pass `budget` bytes or MAX_RESULTS."""
    pool = _Pool()
    chunks: list[str] = []
    results = bare = 0
    full = False
    for quartet in quartets:
        rows = list(_rows(report, quartet, pool))
        chunk = json.dumps([pool.fresh, rows], ensure_ascii=False, separators=(",", ":"))
        chunk = chunk.replace("<", "\\u003c")  # so that it is safe inside a script element
        budget -= len(chunk.encode()) + 1
        results += len(quartet)
        if full := budget < 0 or (results > MAX_RESULTS and bool(chunks)):
            break
        chunks.append(chunk)
        pool.fresh = []
        bare += sum(trace is None for _, trace in quartet)
    left_out = []
    if len(chunks) < total:
        reason = "to keep this file small" if full else "since the rest have no results"
        left_out.append(f"This shows {len(chunks):,} of {plural(total, 'quartet')}, {reason}.")
    if full:
        left_out.append("The command “soba show” gives any trial in full.")
    if bare:
        left_out.append(f"The run holds no transcript for {plural(bare, 'result')}.")
    arm = "arm" if report.experiment.scenarios else "source"
    return render("browser.html", data=Markup(",".join(chunks)), left_out=left_out, arm=arm)


class _Pool:
    """Numbers each distinct line and turn, so that what trials share is stored once."""

    def __init__(self) -> None:
        self.numbers: dict[Hashable, int] = {}
        self.fresh: list[Hashable] = []

    def add(self, item: Hashable) -> int:
        if item not in self.numbers:
            self.numbers[item] = len(self.numbers)
            self.fresh.append(item)
        return self.numbers[item]

    def line(self, kind: str, label: str, text: str) -> int:
        return self.add((kind, label, self.add(text)))

    def in_sentences(self, line: Line) -> int:
        """Most sentences of a rewritten note, or of padding, are in the pool already."""
        parts = tuple(map(self.add, _AFTER_A_SENTENCE.split(line.text)))
        return self.add((line.kind, line.label, self.add(parts)))

    def turn(self, turn: TranscriptTurn) -> int:
        lines = tuple(self.line(*line) for line in turn.lines)
        unabridged = tuple(map(self.in_sentences, turn.unabridged))
        return self.add((turn.title, turn.folded, lines, unabridged))


def _rows(
    report: Report, quartet: Sequence[TracedResult], pool: _Pool
) -> Iterator[dict[str, object]]:
    """One row for the arms under each protocol, variant and replicate, and of each scenario."""
    groups: dict[Hashable, list[TracedResult]] = {}
    for result, trace in quartet:
        groups.setdefault(
            (*map(result.labels.get, ("scenario", SWAPPED)), result.key[1:]), []
        ).append((result, trace))
    factors, every = report.experiment.factors, arms(columns(report))
    own = {each.name: each.sources for each in report.experiment.scenarios}
    pair = contrast.arms if (contrast := report.experiment.contrast) else ()
    filtered = [factor for factor in factors if factor.filter]
    for group in groups.values():
        first = group[0][0]
        facts = next((result for result, _ in group if not result.error), first).finals
        run = tuple(arm for arm in every if not own or arm in own[first.scenario])
        run = trial_names(run, bool(first.labels.get(SWAPPED)))[-len(run) :]
        expected = (
            None if own or report.variants[0].settings.periods else first.expected or "either"
        )
        by_arm = {traced[0].name: _arm(traced, pool) for traced in group}
        summary = [
            transcript.run_label(first, len(report.variants) > 1, report.replicates > 1),
            expected and first.expected and f"should {expected}",
            *transcript.condition(first, filtered),
        ]
        labels = {
            "id": first.id.partition("-")[0],
            "entity": ", ".join(fact.entity for fact in facts),
            "summary": " · ".join(filter(None, summary)),
            "setting": ", ".join(transcript.condition(first, factors)),
        }
        levels = {factor.name: first.labels.get(factor.name) for factor in filtered}
        menus = {
            "protocol": first.protocol,
            "variant": first.variant,
            "replicate": str(first.replicate),
            **({"expected": expected} if expected else {}),
            **{
                name: f"no {name}" if level is None else str(level)
                for name, level in levels.items()
            },
            **({} if own or facts[1:] else {"domain": first.labels.get("domain", "")}),
        }
        yield {
            **{key: pool.add(_label(text)) for key, text in labels.items()},
            "values": pool.add(
                tuple(tuple((n, _label(v)) for n, v in f.values.items()) for f in facts)
            ),
            "pair": pool.add(pair),
            "names": pool.add(run),
            "menus": pool.add(tuple((name, printable(level)) for name, level in menus.items())),
            "arms": [by_arm.get(name) for name in run],
        }


def _arm(traced: TracedResult, pool: _Pool) -> list[object]:
    result, ending = traced[0], transcript.outcome_paragraphs(*traced)
    return [
        pool.add(result.source),
        ", ".join(str(answer.outcome) for answer in result.finals),
        transcript.judgement(result),
        pool.add(tuple(each for final in result.finals for each in _outcomes(final))),
        [
            pool.line(paragraph.tone, paragraph.lead, printable(paragraph.text))
            for paragraph in ending
        ],
        [pool.turn(turn) for turn in transcript.turns(*traced)],
    ]


def _outcomes(final: Answer) -> Iterator[str]:
    """What the outcome filter offers, beside right and wrong."""
    if final.outcome in transcript.NO_VALUE or (final.given and not transcript.is_of_a_file(final)):
        yield f"answer: {final.outcome}"
    if final.retention and (cause := final.retention.diagnosis):
        yield f"value {diagnosis.name(cause)}"


def _label(text: str) -> str:
    return shorten(printable(text), MAX_LABEL)
