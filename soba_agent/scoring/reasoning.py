"""Separates a reply from the reasoning that some models write before it."""

import re

# Any kind of bracket around a word for thinking: <think>, [THINK], <|START_THINKING|>, ◁think▷.
_THINKING = (
    r"(?:\w{1,12}[:_])?"
    r"(?:think(?:ing)?|thoughts?|reason(?:ing)?|reflection|scratch_?pad|inner_monologue|analysis"
    r"|razonamiento|pensamientos?|pensar|reflexi[oó]n|an[aá]lisis)"
    r"(?:_process)?"
)
_END = r"(?:/|end(?:_of)?[_ ])"
_CLOSING = (
    rf"[<◁]\|?{_END}{_THINKING}\|?[>▷]|\[{_END}{_THINKING}\]|<\|?{_THINKING}_end\|?>",
    r"<\|channel\|>final(?: ?<\|constrain\|>\w+)?<\|message\|>|assistantfinal",  # gpt-oss
    r"<channel\|>|<unused95>",  # Gemma
    r"<\|inner_suffix\|>",  # Apertus
    r"\[begin final response\]",  # Apriel
    r"^\.\.\.done thinking\.",  # Ollama's command line
)
_OPENING = (
    rf"[<◁]\|?(?:(?:begin|start)(?:_of)?_)?{_THINKING}(?:_start)?\|?(?: \w+=[^<>]{{0,80}})?[>▷]",
    r"\[(?:think|thinking|thought)\]",
    r"<\|channel\|>analysis|\A\s*+(?-i:analysis(?=[A-Z]))",
    r"<\|channel>thought|<unused94>",
    r"<\|inner_prefix\|>",
    r"\A\s*+here are my reasoning steps:(?=[\s\S]*\[begin final response\])",
)
_MARKER = re.compile(
    rf"(?P<closing>{'|'.join(_CLOSING)})|{'|'.join(_OPENING)}", re.IGNORECASE | re.MULTILINE
)
# Markers that are ordinary words count only as a pair, at the start of the reply.
_HEADED = re.compile(
    r"\s*+(?:here is my thought process:.*?here is my response:"
    r"|#+ thinking\n.*?\n#+ (?:final )?(?:response|answer)\n"
    r"|\**(?:thinking|thought|reasoning|razonamiento)(?: process)?\**:.*?"
    r"(?=(?<![\w*\"'])(?<!final )\**(?:final answer|answer|respuesta)\**:)"
    r"|```think(?:ing)?\n.*?\n```"
    r"|<details type=\"reasoning\".*?</details>)",
    re.IGNORECASE | re.DOTALL,
)
_OTHER_TOKENS = re.compile(
    r"<\|start\|>assistant|<\|\w{1,20}\|>|</s>|<end_of_turn>|<turn\|>|</?response>"
    r"|\[END FINAL RESPONSE\]"
)
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def visible(reply: str) -> str:
    """The reply without its reasoning blocks, whether or not they were opened or closed."""
    return without_reasoning(reply)[0]


def as_history(reply: str) -> str:
    """A reply as later turns see it. Providers refuse to be sent an empty one."""
    return visible(reply) or "..."


def has_reasoning(text: str) -> bool:
    return bool(_MARKER.search(text) or _HEADED.match(text))


def without_reasoning(reply: str) -> tuple[str, bool]:
    """The visible text, and whether the reply ends inside a reasoning block."""
    if headed := _HEADED.match(reply):
        reply = reply[headed.end() :]
    kept: list[str] = []
    position, inside = 0, False
    for marker in _MARKER.finditer(reply):
        if not marker["closing"] and not inside:
            kept.append(reply[position : marker.start()])
        elif marker["closing"] and not inside:
            kept.clear()  # the chat template opened the block, before the reply began
        # A model that names the tag while thinking still closes it only once.
        position, inside = marker.end(), not marker["closing"]
    if not inside:
        kept.append(reply[position:])
    return storable(_OTHER_TOKENS.sub("", "".join(kept))).strip(), inside


def storable(text: str) -> str:
    """A lone surrogate cannot be written as UTF-8."""
    return _SURROGATE.sub("\ufffd", text)
