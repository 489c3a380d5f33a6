"""The mistakes that a scenario's keys alone do not show. Each is refused before any call."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import chain

from soba_agent.errors import InputError, suggest
from soba_agent.inputs.validation import refusal
from soba_agent.inputs.yaml_file import Place
from soba_agent.records import CHARACTERS_PER_TOKEN, MAX_CANDIDATES, UNKNOWN
from soba_agent.scenarios.answers import pools_of, possible_answers
from soba_agent.scenarios.format import (
    MAX_QUESTIONS,
    MAX_STEPS,
    MAX_TEXT,
    MAX_VALUE,
    StepKeys,
    as_list,
)
from soba_agent.scenarios.script import Reference, Script, of_arm, phrased, references, template
from soba_agent.scenarios.trials import filler_parts
from soba_agent.scoring.candidates import Candidates
from soba_agent.scoring.folding import fold
from soba_agent.scoring.values import mentions

Mistakes = Iterator[tuple[Place, str]]
_NAME = re.compile(r"[^/\\\x00-\x1f\x7f-\x9f]{1,80}")
_POOL_NAME = re.compile(r"[^\W\d][\w-]*")
_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_BRACES = "For the braces themselves, write {{ '{{' }}."
_KINDS = {  # the keys that may stand beside each
    "user": {"assistant", "capture", "tool", "from", "to"},
    "ask": {"expect", "wrong", "of", "no_mention", "tool", "from", "to"},
    "filler": {"from", "to"},
}


def checked(script: Script) -> Script:
    """Each check relies on those before it."""
    checks = _names, _pools, _steps, _texts, _aliases, _roles, _sizes, _questions
    for place, cause in chain.from_iterable(check(script) for check in checks):
        raise refusal(script.where, place, cause)
    return script


def _names(script: Script) -> Mistakes:
    names = [("name", script.name), *(("arms", arm) for arm in script.arms)]
    for key, name in names:
        if not (_NAME.fullmatch(name) and name.strip()):
            yield (key,), f"{name!r:.90} cannot be a name, which has up to 80 characters and no /."
    for arm, times in Counter([*script.keys.arms]).items():
        if times > 1:
            yield ("arms",), f"{arm!r} is there twice."
    for arm in script.keys.advice if isinstance(script.keys.advice, Mapping) else ():
        if arm not in script.arms:
            yield ("advice", arm), f"unknown arm {arm!r}. {suggest(arm, script.arms)}"


def _pools(script: Script) -> Mistakes:
    for name, pools in script.pools.items():
        place = "values", name
        if not _POOL_NAME.fullmatch(name):
            yield place, "a pool's name has only letters, digits, _ and -, and no digit first."
        if len(set(map(len, pools))) > 1:
            yield place, "the lists for its phrasings must all have the same number of values."
        entries = [entry for pool in pools for entry in pool]
        if len({isinstance(e, str) or frozenset(e) for e in entries}) > 1:
            yield place, "its entries must all be texts, or all be mappings with the same keys."
        fields = [{"": e} if isinstance(e, str) else e for e in entries]
        for value in (fold(value) for each in fields for value in each.values()):
            if value in ("", UNKNOWN):
                yield place, f"no value may be empty, or be the word {UNKNOWN!r}."
        for pool in pools:
            for value, times in Counter(fold(str(each)) for each in pool).items():
                if times > 1:
                    yield place, f"{value!r} is there twice."


def _aliases(script: Script) -> Mistakes:
    entries = (entry for pools in script.pools.values() for pool in pools for entry in pool)
    known = [v for each in entries for v in ([each] if isinstance(each, str) else each.values())]
    known += (t for place, texts in script.texts() if {"expect", "wrong"} & {*place} for t in texts)
    for value in script.keys.aliases.keys() - {*known}:
        yield ("aliases", value), f"is no value of this scenario. {suggest(value, known[:50])}"


def _steps(script: Script) -> Mistakes:
    for place, step in script.all_steps:
        given = step.model_dump(by_alias=True, exclude_none=True).keys() - {"arms", "today"}
        kinds = [kind for kind in _KINDS if kind in given]
        if len(kinds) > 1:
            yield place, f"{' and '.join(kinds)} are steps of their own. Begin each with `- `."
        for key in sorted(given - {*kinds} - (_KINDS[kinds[0]] if kinds else set())):
            beside = " or ".join(f"`{kind}`" for kind, keys in _KINDS.items() if key in keys)
            yield (*place, key), f"belongs in the same step as {beside}, with no `- ` before it."
        if not (kinds or step.today):
            yield place, "a step needs `user`, `ask` or `filler`."
        if step.ask is not None and step.expect is None:
            yield place, "a question needs `expect`: a value, or unknown."
        if step.capture and step.assistant is not None:
            yield (*place, "capture"), "a scripted reply picks nothing. Remove one of the two."
        named = {"arms": as_list(step.arms)}
        named |= {
            k: [*v] for k in ("expect", "wrong") if isinstance(v := getattr(step, k), Mapping)
        }
        for key, arm in ((key, arm) for key, arms in named.items() for arm in arms):
            if arm not in script.keys.arms:
                known = suggest(arm, script.arms) if script.keys.arms else "List it under `arms`."
                yield (*place, key), f"unknown arm {arm!r}. {known}"
        if step.arms == []:
            yield (*place, "arms"), "names no arm, so the step would never be played."


def _texts(script: Script) -> Mistakes:
    for place, texts in script.texts():
        for text in texts:
            try:
                found = references(text)
            except InputError as error:
                yield place, str(error).removeprefix(": ")
                return
            if not text.strip():
                yield place, "is empty."
            yield from ((place, cause) for each in found if (cause := _unknown(script, each)))
            for pool in script.pools:
                if re.search(rf"\{{ ?{re.escape(pool)}\.[a-z]\b", _typed(text)):
                    yield (
                        place,
                        f"write a drawn value as {{{{ {pool}.a }}}}, with nothing else inside.",
                    )
                if text == pool and {"expect", "wrong"} & {*place[-2:]}:
                    yield place, f"{pool} is a pool. For its drawn value, write {pool}.a."
            if place[-2:] == ("tool", "name") and not _TOOL_NAME.fullmatch(text):
                yield place, "a tool's name has up to 64 letters, digits, _ and -."
    varied = [place for place, count in script.phrasing_counts() if count > 1]
    if varied and all("expect" in place[-2:] for place in varied):
        yield (
            varied[0],
            "a list is one answer for each phrasing. Give other spellings as `aliases`.",
        )
    for place, count in script.phrasing_counts():
        if count not in (1, script.phrasings):
            most = f"another list has {script.phrasings}"
            yield place, f"has {count} phrasings, and {most}. Give one, or as many."
    for place, step in script.all_steps:
        expected = [each.pool for each in pools_of(script, step.model_copy(update={"of": None}), 0)]
        for key, name in (("capture", step.capture), ("of", step.of)):
            if name and name not in expected and (why := _unknown(script, Reference.of_pool(name))):
                yield (*place, key), why


def _typed(text: str) -> str:
    return " ".join(words for words, is_drawn in template(text).pieces() if not is_drawn)


def _unknown(script: Script, used: Reference) -> str | None:
    if used.pool not in script.pools:
        known = suggest(used.pool, script.pools) if script.pools else "There are no `values`."
        return f"unknown pool {used.pool!r}. {known} {_BRACES}"
    if not re.fullmatch("[a-z]", used.role):
        return f"a drawn value is the pool and one letter, as in {used.pool}.a."
    entry = script.pools[used.pool][0][0]
    if isinstance(entry, str):
        return f"the values of {used.pool} have no key {used.field!r}." if used.field else None
    if used.field not in entry:
        return (
            f"the entries of {used.pool} are mappings, so add a key. {suggest(used.field, entry)}"
        )
    return None


def _roles(script: Script) -> Mistakes:
    for name, (size, roles) in script.uses.items():
        if size < len(roles):
            used = ", ".join(roles)
            yield (
                ("values", name),
                f"has {size} of the {len(roles)} values that its roles need ({used}).",
            )


def _sizes(script: Script) -> Mistakes:
    place = ("conversations",)
    for arm in script.arms:
        whose = f"the arm {arm} " if script.keys.arms else ""
        steps = questions = characters = 0
        for _, _, step in script.steps(arm):
            steps += len(filler_parts(step.filler)) if step.filler else 1
            questions += step.ask is not None
            characters += (step.filler or 0) * CHARACTERS_PER_TOKEN
            characters += sum(max(map(_longest, texts)) for _, texts in script.texts_of(step))
            if steps > MAX_STEPS or questions > MAX_QUESTIONS or characters > MAX_TEXT:
                limit = f"{MAX_STEPS:,} messages, {MAX_QUESTIONS} questions or {MAX_TEXT:,}"
                yield place, f"{whose}is over the limit of {limit} characters."
        if not questions:
            yield place, f"{whose}asks nothing. Add a step with `ask` and `expect`."


def _longest(text: str) -> int:
    return len(text) + MAX_VALUE * text.count("{{")


def _questions(script: Script) -> Mistakes:
    for arm in script.arms:
        told = {each[:2] for text in as_list(script.keys.system) for each in references(text)}
        seen: set[Place] = set()
        for _, place, step in script.steps(arm):
            if place in seen:
                continue
            seen.add(place)
            said = (
                t
                for at, ts in script.texts_of(step)
                if at[0] not in ("expect", "wrong")
                for t in ts
            )
            told |= {each[:2] for text in said for each in references(text)}
            told |= {Reference.of_pool(step.capture)[:2]} if step.capture else set()
            if step.ask is None:
                continue
            if (expected := of_arm(step.expect, arm)) is None:
                yield (*place, "expect"), f"has no answer for the arm {arm}."
            for text in map(script.as_template, as_list(expected)):
                for pool, role in {each[:2] for each in references(text)} - told:
                    whose = f" in the arm {arm}" * bool(script.keys.arms)
                    yield (*place, "expect"), f"nothing before it{whose} gives {pool}.{role}."
            for number in range(script.phrasings):
                yield from _answers(script, place, step, arm, number)


def _answers(script: Script, place: Place, step: StepKeys, arm: str, number: int) -> Mistakes:
    draw = script.draw(number, seed=0)
    right, rivals, others = possible_answers(script, step, arm, draw)
    if len(rivals) >= MAX_CANDIDATES or any(len(v) > MAX_VALUE for v in (right or "", *rivals)):
        yield place, f"a question has up to {MAX_CANDIDATES} values, of {MAX_VALUE} characters."
    if right is None:
        return
    is_by_arm = isinstance(step.expect, Mapping) and not isinstance(step.wrong, Mapping)
    wrong = (script.filled(script.as_template(w), draw) for w in as_list(of_arm(step.wrong, arm)))
    if not is_by_arm and fold(right) in map(fold, wrong):
        yield (*place, "wrong"), f"{right!r} is the right answer."
    # A value of the pool that is typed into the question is the answer in some draw.
    words = phrased(step.ask or "", draw.phrasing)
    pool = [
        v
        for each in pools_of(script, step, draw.phrasing)
        for v in script.pool(each, draw.phrasing)
    ]
    given = _only_one(_typed(words), pool) if len(pool) > 1 else None
    if _only_one(script.filled(words, draw), [right, *rivals, *others]) == right:
        given = right
    if given:
        cause = f"gives its own answer away: it names {given!r}, and no rival of that."
        yield (*place, "ask"), cause


def _only_one(question: str, values: list[str]) -> str | None:
    """A question that offers several values gives none of them away."""
    named = Candidates.among(value for value in values if mentions(question, value))
    found = [each.value for n, each in enumerate(named.all) if named.named_in(question, n)]
    is_alone = len(found) == 1 and all(fold(each.value) in fold(found[0]) for each in named.all)
    return found[0] if is_alone else None
