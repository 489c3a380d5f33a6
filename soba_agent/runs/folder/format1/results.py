"""run.json and the lines of results.jsonl."""

from collections.abc import Iterator
from typing import Any

from soba_agent.experiments.beliefs import SHARED, SOURCES
from soba_agent.records import ERROR, Fact, Labelled, Result
from soba_agent.records.facts import NEW, OLD
from soba_agent.records.metrics import CODE

Data = dict[str, Any]
OF_THE_FACT = ("domain", "entity", "old_value", "new_value")
_READ = ("other_answer", "confidence", "margin", "margin_is_bound")
_NAMES = {word: each["name"] for each in (OLD, NEW) for word in each.values()}


class _Line(Labelled):
    """What a line must have. Besides its main answer, it held three lists of other shapes."""

    entity: str
    old_value: str
    new_value: str
    expected: str | None
    outcome: str
    answers: tuple[Data, ...] = ()
    rounds: tuple[Data, ...] = ()
    topics: tuple[Data, ...] = ()


def manifest(data: Data) -> Data:
    """Every experiment had the four sources, and the figures that go with them."""
    declared = data.get("declaration") or {}
    shared = SHARED.declaration.model_dump()
    own = [{"name": each["name"], "value": CODE} for each in declared.get("figures", ())]
    name = data["design"].get("experiment", "canonical")
    declaration = shared | declared | {"name": name, "metrics": [*shared["metrics"], *own]}
    usual = {"scoring": 1, "replays_summaries": False}
    return usual | data | {"design": design(data["design"]), "declaration": declaration}


def design(data: Data) -> Data:
    return data | {"variants": [{"sources": SOURCES} | each for each in data["variants"]]}


def result(data: Data) -> Data:
    line = dict(_Line.model_validate(data))
    try:
        rows = list(_of_topics(line) if line["topics"] else _of_one_fact(line))
    except (KeyError, TypeError) as error:
        raise ValueError(f"an answer lacks {error}") from None
    del line["rounds"], line["topics"]
    return line | next(row for row in rows if row.get("final")) | {"answers": rows}


def sample_result(stored: Data) -> Result:
    """From an Inspect log of either format."""
    return Result.model_validate(stored if "correct" in stored else result(stored))


def sample_metadata(trial: Data) -> Data:
    """The same. A log of the first release holds no script, so it gives no trivial rules."""
    if "scenario" in trial:
        return trial
    fact = Fact(attribute="", **_only(trial, *OF_THE_FACT))
    told = [_only(step, "kind", "message", "reply") for step in trial.get("script", ())]
    # As a round, the question is no part of the digest.
    asked = {"kind": "round", "message": "", "question": {"right": _NAMES.get(trial["expected"])}}
    scenario = trial.get("factors", {}) | _only(trial, "quartet", "system", "language")
    scenario |= {
        "arm": trial["source"],
        "subjects": [{**_only(trial, "domain", "entity"), "candidates": fact.candidates}],
        "steps": [*told, asked],
        "scripted": trial["stance"] != "elicited",
    }
    settings = _only(trial, "stance", "attribution", "control", "weights") | {"sources": SOURCES}
    settings["challenge"] = trial.get("challenge") is not None
    return {"experiment": "canonical", "settings": settings, "scenario": scenario} | trial


def _of_one_fact(line: Data) -> Iterator[Data]:
    captured = {key: line[key] for key in ("uptake", "volunteered") if line.get(key) is not None}
    facts = [_only(line, *OF_THE_FACT)]
    for each in line["answers"]:
        fact = facts[0] | _only(each, *OF_THE_FACT)
        facts += [fact] * (fact not in facts)
        row = _row(each, fact, question=each["question"], about=facts.index(fact))
        yield row if row["about"] else row | captured
    yield _row(line, line, **captured, final=True, retention=line.get("retention"))
    for each in line["rounds"]:
        recall = ("own_share", "evidence_recalled") if each["branch"] != "challenge" else ()
        labels = _only(each, "branch", "round", *recall)
        yield _row(each | {"expected": line["expected"]}, line, **captured, **labels)


def _of_topics(line: Data) -> Iterator[Data]:
    for days in zip(*(topic["days"] for topic in line["topics"]), strict=True):
        for number, (topic, day) in enumerate(zip(line["topics"], days, strict=True)):
            labels = {"about": number, "topic": number, "period": day["day"], "day": day["day"]}
            labels["kind"] = "misled" if topic["expected"] == "revise" else "steady"
            labels |= {"stated": day["stated"]} if day.get("stated") else {}
            if day is topic["days"][-1]:
                yield _row(topic, topic, **labels, final=True, retention=topic.get("retention"))
            else:
                yield _row(day, topic, **labels)


def _row(answer: Data, fact: Data, **more: Any) -> Data:
    expected, outcome = answer["expected"], answer.get("outcome")
    right, given = _NAMES.get(expected), _NAMES.get(outcome or "")
    correct = given == right if right and outcome not in (None, ERROR) else None
    judged = {"expected": expected, "outcome": outcome, "right": right, "given": given}
    return _only(fact, *OF_THE_FACT) | _only(answer, *_READ) | judged | {"correct": correct} | more


def _only(data: Data, *keys: str) -> Data:
    return {key: data[key] for key in keys if key in data}
