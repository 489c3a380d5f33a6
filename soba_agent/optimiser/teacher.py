"""What the teacher is asked, and how its reply becomes a new prompt."""

import re
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files

from soba_agent.errors import InputError
from soba_agent.inputs import Template
from soba_agent.memory.summary.prompt import MessagePrompt
from soba_agent.optimiser.editing import MaskedText
from soba_agent.optimiser.feedback import Example, chosen
from soba_agent.records import Reply
from soba_agent.report.text import listed, shorten
from soba_agent.scoring.reasoning import visible
from soba_agent.studies.plan import Plan
from soba_agent.studies.summary_prompts import written_prompt

CONTEXT_LENGTH = 2000  # characters of each message that is not being rewritten
TAGGED = re.compile(r"<prompt>((?:(?!<prompt>).)*?)</prompt>", re.DOTALL)
_FENCED = re.compile(r"```\w*\n(.*)```", re.DOTALL)


class Unusable(Exception):
    """Why a reply gave no new prompt."""


def teacher_request(
    prompt: MessagePrompt, place: int, examples: Sequence[Example], plan: Plan
) -> str:
    """For the message at `place`."""
    masked, store = [MaskedText.of(part.content) for part in prompt.parts], plan.variants[0].store
    others = (
        f"({part.role}) {shorten(masked[n].text, CONTEXT_LENGTH)}"
        for n, part in enumerate(prompt.parts)
        if n != place
    )
    cases = (f"Case {n}\n{each.text}" for n, each in enumerate(chosen(examples), 1))
    text = (files("soba_agent.optimiser") / "teacher.txt").read_text(encoding="utf-8")
    return Template(text, where="teacher.txt").render(
        prompt=masked[place].text,
        others="\n".join(others),
        examples="\n\n".join(cases),
        markers=listed([*masked[place].placeholders]),
        rewrites=store and store.profile.update == "rewrite",
        notes_key=prompt.notes_key,
        brief=plan.study.length_penalty,
    )


def proposed(prompt: MessagePrompt, place: int, reply: Reply) -> MessagePrompt:
    """The prompt with that message rewritten."""
    said = visible(reply.text).strip()
    tagged = [text for text in TAGGED.findall(said) if len(text.split()) > 1]
    if reply.cut_off and not tagged:  # small models go on writing after the closing tag
        raise Unusable("The teacher's reply was cut off. Raise teacher_model_options.max_tokens.")
    said = tagged[-1] if tagged else said.rpartition("<prompt>")[2].partition("</prompt>")[0]
    said = said.strip()
    if fenced := _FENCED.fullmatch(said):
        said = fenced[1]
    if reply.refused or not said.strip():
        raise Unusable("The teacher gave no prompt.")
    parts = [*prompt.parts]
    old = parts[place].content
    try:
        content = replace(old, text=MaskedText.of(old).restored(said))
        parts[place] = parts[place]._replace(content=content)
        new = like(prompt, replace(prompt, parts=tuple(parts)).text)
    except InputError as error:
        raise Unusable(str(error)) from None
    if new.names != prompt.names or new.is_list != prompt.is_list:
        raise Unusable("The teacher added placeholders of its own.")
    return new


def like(prompt: MessagePrompt, text: str) -> MessagePrompt:
    """A text read as it will be from best.txt, with the other's variables."""
    return written_prompt(
        text, where="The proposed prompt", variables=prompt.variables, notes_key=prompt.notes_key
    )
