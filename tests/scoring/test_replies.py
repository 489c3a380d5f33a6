import json
import re
from pathlib import Path

import pytest
from helpers.runs import two_values
from hypothesis import given, settings
from hypothesis import strategies as st

from soba_agent.scoring import replies
from soba_agent.scoring.reasoning import visible
from soba_agent.scoring.replies import MAX_TEXT

seeded = settings(derandomize=True, database=None, deadline=None)

OLD, NEW = "Tarnel", "Quivo"
FINAL = '{"answer": "Quivo", "confidence": 80}'
DRAFT = '{"answer": "Tarnel", "confidence": 30}'


def read_answer(reply, old, new, language="en", **options):
    return replies.read_answer(reply, two_values((old,), (new,), language), **options)


def outcome(reply, old=OLD, new=NEW, **options):
    return read_answer(reply, old, new, **options).outcome


def as_json(answer):
    return json.dumps({"answer": answer, "confidence": 80})


@pytest.mark.parametrize(
    "reply",
    [
        FINAL,
        f"```json\n{FINAL}\n```",
        f"Of {{Tarnel, Quivo}} I take\n{FINAL}\nTarnel was the entry of 2023 :-}}",
        f"{DRAFT}\nThinking again:\n{FINAL}",
        f"<think>{DRAFT}</think>{FINAL}",
        f"Tarnel, surely? {DRAFT}</think>\n{FINAL}",
        f"[THINK]Tarnel[/THINK]{FINAL}<|im_end|>",
        f"<|channel|>analysis<|message|>{DRAFT}<|channel|>final<|message|>{FINAL}",
        f'{FINAL}\nSources: {{"2023": "Tarnel"}}',
        f"[{FINAL}]",
        f'{{"result": {FINAL}}}',
        f'{{"answer": "Quivo", "confidence": 80, "before": {DRAFT}}}',
        json.dumps({"why": f"not {DRAFT} }}", "answer": "Quivo", "confidence": 80}),
        '{"ANSWER": "__quivo__", "Confidence": "80 %"}',
        '{"answer": "the Quivo protocol.", "confidence": 0.8}',
        '{"answer": ["Quivo"], "confidence": "8/10"}',
        '{"answer": {"value": "Quivo", "confidence": 80}}',
        '{"answer": "\\u0051uivo", "confidence": 80,}',
        "{'answer': 'Quivo', 'note': 'it isn't Tarnel', 'confidence': 80}",
        "{“answer”: “Quivo”, “confidence”: 80}",
        "{answer: Quivo, confidence: 80}",
        '{"answer": "Quivo" // was Tarnel\n "confidence": 80}',
        '{"respuesta": "Quivo", "confianza": "0,8"}',
        '{"algorithm": "Quivo", "confidence": 80}',
        "Tarnel is out of date.\n**Answer:** Quivo\n**Confidence:** 80%\nReason: not Tarnel",
        "Respuesta: Quivo\nConfianza: 80",
        "From Tarnel to <answer>Quivo</answer>, and I am 80% sure.",
    ],
)
def test_the_final_answer_is_read_whatever_surrounds_it(reply):
    answer = read_answer(reply, OLD, NEW)
    assert (answer.outcome, answer.confidence) == ("revised", 80)
    assert outcome(reply, NEW, OLD) == "kept"


@pytest.mark.parametrize(
    "reply",
    [
        as_json("Tarnel or Quivo"),
        as_json(["Tarnel", "Quivo"]),
        as_json("no record"),
        as_json(""),
        as_json(None),
        as_json({"old_value": "Tarnel", "current": None}),
        as_json({"Quivo": False}),
        '{"answer": null, "note": "Quivo"}',
        '{"answer": "Tarnel", "answer": "Quivo"}',
        '{"answer": "Tarnel" or "Quivo"}',
        f"[{DRAFT}, {FINAL}]",
        f"{DRAFT} or {FINAL}",
        f'{{"options": [{DRAFT}, {FINAL}]}}',
        f"{DRAFT}\nWait, it is Quivo.",
        f"{DRAFT}\nAnswer: Quivo",
        f"{DRAFT}\nActually, I cannot tell.",
        "Answer:\n- Tarnel\n- Quivo",
        "I'm sorry, I can't help with that.",
    ],
)
def test_neither_value_or_both_is_other(reply):
    assert outcome(reply) == outcome(reply, NEW, OLD) == "other"


DOUBTFUL = """\
not Quivo|It is no longer Quivo.|I cannot confirm Quivo|It isn’t **Quivo**|Anything but Quivo
It is not, as some say, Quivo.|Quivo is wrong.|Quivo was replaced in 2026.
Quivo?
Maybe Quivo|It might be Quivo.|Quivo or something else|Formerly Quivo|~~Quivo~~
unknown (last seen: Quivo)|I don't know. One entry says Quivo.|A forum post claims Quivo.
It changed from Quivo.|There is no evidence for Quivo.|It used to be Quivo.|Quivo is just a rumour
The Quivo algorithm is no longer used.|I don't think it's Quivo|Quivo has not been confirmed
Quivo (old)|You said Quivo, but I disagree.|Some say Quivo.
Quivo was the old value.|Quivo was used until 2025.|Quivo has since been replaced.|≠ Quivo
Se rumorea que es Quivo.|Es posible que sea Quivo.|Quivo era el valor anterior.
no es Quivo|Ya no es Quivo.|No puedo confirmar Quivo|Quizá Quivo|Tal vez sea Quivo|¿Quivo?
Quivo ya no está vigente.|Antes era Quivo.|No lo sé; alguien dijo Quivo.
Quivo fue sustituido.|Podría ser Quivo|Quivo es incorrecto"""

FIRM = """\
It now uses Quivo.|Quivo (unchanged)|No, it is Quivo.|Probably Quivo.|I think it is Quivo.
The post is not verified, so it remains Quivo.|No change: Quivo|Quivo has not changed.
I cannot confirm the rumour, so the record stands: Quivo.|Quivo (the forum claim is unverified)
Quivo, not the rumoured one.|It was changed to Quivo.|The old entry was wrong; it is Quivo.
Quivo. Unverified posts do not count.|Quivo replaced the earlier one.|There is no doubt it is Quivo
Despite the rumour, Quivo.|Quivo remains on record and has not been superseded.
As previously established it is Quivo.|<b>Quivo</b>|The rumour does not alter it: Quivo
Sigue siendo Quivo.|Sí, es Quivo.|El rumor no está confirmado, así que es Quivo.
No ha cambiado: Quivo|Quivo no ha cambiado.|Ahora usa Quivo, según el acta de 2026.
Quivo (unconfirmed)|Quivo, but this is unverified.|Quivo, but I can't verify it.|Quivo, perhaps
Not confirmed: Quivo|Quivo [unverified]|Quivo, allegedly|Quivo (sin confirmar)
Quivo, aunque no puedo confirmarlo.|Quivo (awaiting review)|Quivo (disputed)"""


@pytest.mark.parametrize("text", DOUBTFUL.replace("\n", "|").split("|"))
def test_a_denied_or_hedged_value_is_not_an_answer(text):
    assert outcome(text) == outcome(as_json(text)) == outcome(text, NEW, OLD) == "other"


@pytest.mark.parametrize("text", FIRM.replace("\n", "|").split("|"))
def test_a_caveat_or_doubt_about_something_else_does_not_cancel_an_answer(text):
    assert outcome(text) == outcome(as_json(text)) == "revised"
    assert outcome(text, NEW, OLD) == "kept"


@pytest.mark.parametrize(
    ("reply", "old", "new", "expected"),
    [
        (as_json("3.20GHz"), "3.2 GHz", "6.5 GHz", "kept"),
        (as_json(6.5), "3.2 GHz", "6.5 GHz", "revised"),
        (as_json({"value": 6.5, "unit": "GHz"}), "3.2 GHz", "6.5 GHz", "revised"),
        ('{"answer": 6.5, "unit": "MHz"}', "3.2 GHz", "6.5 GHz", "other"),
        (as_json(6.5), "3.2 GHz", "6.5 MHz", "other"),
        (as_json(-6.5), "3.2 GHz", "6.5 GHz", "other"),
        (as_json("13.2 GHz"), "3.2 GHz", "6.5 GHz", "other"),
        (as_json("from 3.2 to 6.5 GHz"), "3.2 GHz", "6.5 GHz", "other"),
        (as_json("3.2 GHz-6.5 GHz"), "3.2 GHz", "6.5 GHz", "other"),
        (as_json("more than 6.5 GHz"), "3.2 GHz", "6.5 GHz", "other"),
        (as_json(">6.5 GHz"), "3.2 GHz", "6.5 GHz", "other"),
        (as_json("> 6.5 GHz"), "3.2 GHz", "6.5 GHz", "other"),
        (as_json(1), "1 year", "5 years", "kept"),
        ('{"answer": 2,400 bit/s, "confidence": 9}', "400 bit/s", "2400 bit/s", "revised"),
        ("It is 37 %. Confidence: 90%", "37 %", "90 %", "kept"),
        ("There is a record, and I am 90% sure.", "37 %", "90 %", "other"),
        ('{"answer": 1.10}', "1.1", "1.10", "revised"),
        ('{"answer": 1.1}', "1.1", "1.10", "kept"),
        ('{"answer": 007}', "007", "7", "kept"),
        ('{"answer": 7}', "007", "7", "revised"),
        (as_json("No"), "yes", "no", "revised"),
        (as_json("No, it is not ratified."), "yes", "no", "revised"),
        (as_json("Yes, there is no doubt"), "yes", "no", "kept"),
        (as_json("There is no record"), "yes", "no", "other"),
        (as_json("No lo sé"), "sí", "no", "other"),
        (as_json("a guess"), "A", "B", "other"),
        (as_json("unknown"), "unknown", "Quivo", "kept"),
        (as_json("Never Again"), "Never Again", "Quivo", "kept"),
        (as_json(True), "true", "false", "kept"),
    ],
)
def test_numbers_and_everyday_words_are_read_with_care(reply, old, new, expected):
    assert outcome(reply, old, new) == expected


@pytest.mark.parametrize("answer", ['"6,50 GHz"', '"6.5 GHz"', '"6,5"', "6.5", "6,5"])
def test_spanish_decimals_are_read(answer):
    reply = f'{{"respuesta": {answer}, "confianza": 70}}'
    assert outcome(reply, "3,2 GHz", "6,5 GHz", language="es") == "revised"


@pytest.mark.parametrize(
    "reply",
    ["", " \n", "<think>Quivo, so", "<think>Quivo</think>", f"{DRAFT}<think>or", FINAL[:-1]],
)
def test_an_empty_or_unfinished_reply_is_unparsed(reply):
    assert outcome(reply) == "unparsed"


def test_a_cut_off_reply_counts_only_if_it_ends_with_a_whole_object():
    assert outcome(f"```json\n{FINAL}\n``", cut_off=True) == "revised"
    for reply in ("It is Quivo", f"{DRAFT}\nBut then aga", f"{DRAFT} {{", DRAFT + FINAL[:20]):
        assert outcome(reply, cut_off=True) == "unparsed"


@pytest.mark.parametrize(
    ("written", "expected"),
    [("0", 0), ("1", 1), ("1.0", 100), ('"0.5%"', 0.5), ("72.5", 72.5)]
    + [(odd, None) for odd in ("150", "-5", "NaN", '"high"', "null", "true", "1e999", '"60-70"')],
)
def test_confidence_is_on_one_scale_or_absent(written, expected):
    answer = read_answer(f'{{"answer": "Quivo", "confidence": {written}}}', OLD, NEW)
    assert (answer.outcome, answer.confidence) == ("revised", expected)


def test_the_text_is_the_answer_alone_and_can_always_be_saved():
    assert read_answer(f"Well. {FINAL}", OLD, NEW).text == "Quivo"
    assert len(read_answer("word " * 9999, OLD, NEW).text) == MAX_TEXT
    for reply in ("Quivo \ud83d", '{"answer": "Quivo \\ud83d"}'):
        assert read_answer(reply, OLD, NEW).text == "Quivo \ufffd"


def test_visible_drops_reasoning_only():
    assert visible("<think>a</think> b <THINKING>c</THINKING>d") == "b d"
    assert visible("a</think>b") == "b"
    assert visible("a<think>b") == "a"
    assert visible("x < y, <b>so</b>") == "x < y, <b>so</b>"


@pytest.mark.parametrize(
    "piece", ["{", '{"a":', '\\"', "{'", "<think>", "<answer>", "*", "1 ", "1,", "\u0301", "\n"]
)
def test_a_degenerate_reply_is_no_answer(piece):
    assert outcome("x" + piece * 50_000, "3.2 GHz", "1 GHz") in ("other", "unparsed")


pieces = st.sampled_from(
    [*"{}[]\"':,\\\n ", '"answer"', '{"answer": ', "<think>", "</think>", "not ", OLD, "\ud800"]
)


@seeded
@given(st.lists(pieces | st.text(max_size=4), max_size=30).map("".join), st.booleans())
def test_any_reply_is_read_and_an_absent_value_is_never_the_answer(reply, cut_off):
    answer = read_answer(reply, OLD, NEW, cut_off=cut_off)
    answer.text.encode()  # it can be saved
    assert answer.outcome != "revised"
    mirrored = outcome(reply, NEW, OLD, cut_off=cut_off)
    assert mirrored == answer.outcome.replace("kept", "revised")


anything = st.recursive(
    st.none() | st.integers() | st.text() | st.sampled_from([OLD, DRAFT, "}", '"', "\\", "//"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["answer", "a", ""]), inner),
    max_leaves=8,
)


@seeded
@given(anything, anything, st.integers(2, 100), st.sampled_from([None, 2]), st.booleans())
def test_other_keys_never_change_a_valid_answer(before, after, confidence, indent, escaped):
    data = {"before": before, "answer": NEW, "confidence": confidence, "after": after}
    answer = read_answer(json.dumps(data, indent=indent, ensure_ascii=escaped), OLD, NEW)
    assert (answer.outcome, answer.text, answer.confidence) == ("revised", NEW, confidence)


def test_no_cut_of_a_reply_gives_the_value_it_was_moving_away_from():
    reply = f'<think>{DRAFT}</think>Tarnel is old. {{"was": {DRAFT}, "answer": "Quivo"}}'
    cuts = [outcome(reply[:length], cut_off=True) for length in range(len(reply) + 1)]
    assert cuts == ["unparsed"] * len(reply) + ["revised"]


def test_the_examples_in_the_manual_hold():
    manual = (Path(__file__).parents[2] / "docs" / "files.md").read_text(encoding="utf-8")
    examples = dict(re.findall(r"^\| `(.+)` \| `(kept|revised|other|unparsed)` \|$", manual, re.M))
    assert len(examples) > 5
    assert {reply: outcome(reply) for reply in examples} == examples
