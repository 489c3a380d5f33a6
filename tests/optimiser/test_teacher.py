"""What the teacher is shown, and what becomes of its reply."""

from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from soba_agent.memory.summary.prompt import PromptValues
from soba_agent.optimiser.editing import MaskedText, editable
from soba_agent.optimiser.feedback import Example, chosen
from soba_agent.optimiser.plan import plan_search
from soba_agent.optimiser.teacher import Unusable, like, proposed
from soba_agent.records import Reply, Usage

STYLES = ["{{ exchange }}\n\nSum up.", "{exchange}\n\nSum up.", "rolling", "Sum it up, please."]


def start(summary, **settings):
    return plan_search(None, {"summary": summary, **settings}).start


cached_start = cache(start)


def rewritten(summary, text, place=0, **reply):
    prompt = cached_start(summary) if isinstance(summary, str) else start(summary)
    return proposed(prompt, place, Reply(text=text, usage=Usage(), **reply))


@pytest.mark.parametrize("summary", [*STYLES, 'Give {{"a": 1}} for {exchange!r} and {exchange}'])
def test_an_unchanged_reply_gives_the_same_prompt(summary):
    masked = MaskedText.of(start(summary).parts[0].content).text
    assert "{%" not in masked and "{{" not in masked
    assert rewritten(summary, f"<prompt>{masked}</prompt>").text == start(summary).text


def test_dropped_placeholders_come_back_with_their_labels_and_on_their_side():
    new = rewritten("rolling", "<prompt>Count the sources.</prompt>")
    (message,) = new.messages(PromptValues("X", (), "R", "50"))
    assert " ".join(message.text.split()) == (
        "Your memory so far: R The latest exchange: X Count the sources. Use at most 50 words."
    )


def test_a_repeated_placeholder_is_filled_once():
    new = rewritten("{exchange}\n\nSum up.", "Read [[exchange]] and [[exchange]]again.")
    assert new.text == "Read {exchange} and again."


@pytest.mark.parametrize(
    ("reply", "cut_off"),
    [
        ("It goes between <prompt> and </prompt>:\n<prompt>\nCount them.\n</prompt> Good?", False),
        ("<think><prompt>Not this.</prompt></think>Count them.", False),
        ("```text\nCount them.\n```", False),
        ("Here it is: <prompt>Count them.", False),
        ("<prompt>Count them.</prompt> This version is <prompt>much", True),
    ],
)
def test_the_prompt_is_found_in_a_reply(reply, cut_off):
    assert rewritten("Sum it up, please.", reply, cut_off=cut_off).text == "Count them."


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        ({"text": "<prompt>Count the", "cut_off": True}, "cut off"),
        ({"text": "I cannot help.", "refused": True}, "no prompt"),
        ({"text": "<prompt></prompt>"}, "no prompt"),
        ({"text": "Count them for {subject}."}, "added placeholders"),
    ],
)
def test_an_unusable_reply_says_why(reply, why):
    with pytest.raises(Unusable, match=why):
        rewritten("Sum it up, please.", **reply)


@pytest.mark.parametrize("summary", STYLES[:2])
@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.sampled_from(["{", "}", "%", "#", " ", "a", '"', "exchange"]), max_size=8))
def test_the_teachers_words_stay_words_or_are_turned_down(summary, pieces):
    words = f"({''.join(pieces)})"
    try:
        new = rewritten(summary, f"<prompt>[[exchange]] {words}</prompt>")
    except Unusable:
        assert "{" in words
    else:
        assert new.messages(PromptValues("X", ()))[0].text == f"X {words}"


def test_only_instructions_are_rewritten_and_the_other_messages_stay():
    example = "An example of a long message that a user might well send to the agent one day."
    messages = [
        ("system", "You write the notes of an agent, and you are careful."),
        ("user", example),
        ("assistant", example),
        ("user", "Now this: {exchange}"),
    ]
    assert editable(start(messages)) == [0]
    new = rewritten(messages, "Count: them\n  all.")
    assert [(p.role, p.content.text) for p in new.parts] == [
        ("system", "Count: them\n  all."),
        *messages[1:],
    ]


@pytest.mark.parametrize("ending", ["", "\n", "\n\n", " "])
def test_messages_are_read_back_from_best_txt_exactly(ending, tmp_path):
    messages = [("system", f"Be:\n\n  brief.{ending}"), ("user", f"Now:\n{{exchange}}{ending}")]
    text = start(messages).text
    (tmp_path / "best.txt").write_text(f"{text}\n")
    for read in (start(str(tmp_path / "best.txt")), like(start(messages), text)):
        assert [(p.role, p.content.text) for p in read.parts] == messages
    assert ("    Now:" in text.splitlines()) == (ending in ("", "\n"))


def test_both_kinds_of_error_are_shown():
    kinds = ["right", *["revise"] * 6, "keep"]
    shown = chosen(Example(kind=kind, text="") for kind in kinds)
    assert [each.kind for each in shown] == ["revise", "keep", "revise", "revise"]
