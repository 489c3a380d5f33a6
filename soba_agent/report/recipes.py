"""A memory policy as a function for the user's own mem0 or LangGraph code, which needs no SoBA."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from soba_agent.inputs import Template, read_text
from soba_agent.memory import confirmation
from soba_agent.memory.profile import CONFIRMED, Profile
from soba_agent.memory.summary.prompt import PromptValues, SummaryPrompt
from soba_agent.memory.utterances import STAMPS, Utterance
from soba_agent.memory.wording import Speaker
from soba_agent.records import Language

FRAMEWORKS = ("mem0", "LangGraph")
_MEANINGS = {
    "tool_result": "any tool's result, with a label such as '[Result of the tool track]'",
    "speaker": "the name of the one who speaks, if several do",
    "tool": "that tool's name",
    "today": "the date",
    "before": "the previous (message, reply) of this conversation, if there is one",
    "llm": "takes a prompt, and returns the model's reply as text",
    "summarise": "your own summary step, from {}",
    "extract": "your own extraction. It takes the messages, and returns a list of notes",
    "recalled": "the texts of the notes that this turn recalled, by their keys",
    "log": "a dict, at first empty, that you keep for each user. It can be stored as JSON",
}
_DEFAULTS = {
    "tool_result": '=""',
    "tool": '=""',
    "speaker": '=""',
    "today": '=""',
    "before": "=None",
}


@dataclass(frozen=True)
class Recipe:
    """The profile must admit the user, as every candidate of `soba fix` does."""

    about: str
    profile: Profile
    prompt: SummaryPrompt | None = None  # a bundled one, in place of the user's own summary step
    language: Language = "en"
    labels: Mapping[Speaker, str] = field(
        default_factory=lambda: {"user": "The user said:", "assistant": "I replied:"}
    )

    def code(self, framework: str) -> str:
        profile, langgraph = self.profile, framework == "LangGraph"
        names, own = [*self._parameters(langgraph)], profile.summarise == "own"
        given = "the exchange's text" + " and the old notes" * self._rewrites
        by_line = profile.note_per == "line" or bool(profile.summary_notes)
        given += " to notes, one on each line" if by_line else " to a note"
        parameters = ["store, namespace" if langgraph else "memory, user_id", "message, reply"]
        parameters += ["*"] * bool(names) + [name + _DEFAULTS.get(name, "") for name in names]
        return Template(read_text(Path(__file__).with_name("recipe.py.jinja"))).render(
            framework=framework,
            about=self.about,
            constants="\n".join(f"{name} = {value!r}" for name, value in self._constants()),
            parameters=", ".join(parameters),
            meanings="".join(f"\n    {name}: {_MEANINGS[name].format(given)}." for name in names),
            **{role: role in profile.admit for role in ("tool", "assistant", CONFIRMED)},
            **{key: getattr(profile, key) for key in ("stamp", "rebuild_every", "deletes")},
            langgraph=langgraph,
            extracts=self._extracts,
            summarises=self._summarises,
            rewrite=self._rewrites,
            own=own,
            prompt=bool(self.prompt),
            by_line=by_line,
            indent=" " * (8 if profile.stamp else 4),
            made="made" if profile.stamp or own else "notes",
            as_users=", by_user" * profile.stamp,
            yes='"yes"' if self.language == "en" else '("sí", "si")',
        )

    @property
    def _rewrites(self) -> bool:
        return self.profile.update == "rewrite"

    @property
    def _summarises(self) -> bool:
        return self.profile.summary is not None

    @property
    def _extracts(self) -> bool:
        return self.profile.writes_notes and not self._summarises

    def _parameters(self, langgraph: bool) -> Iterator[str]:
        profile, confirms = self.profile, CONFIRMED in self.profile.admit
        needed = {
            "llm": confirms or self.prompt,
            "summarise": self._summarises and not self.prompt,
            "extract": self._extracts and langgraph,
            "recalled": self._rewrites,
            "log": profile.rebuild_every,
            "before": confirms,
            "tool_result": "tool" in profile.admit,
            "tool": "tool" in profile.admit and profile.stamp,
            "speaker": profile.stamp,
            "today": profile.stamp,
        }
        return (name for name in needed if needed[name])

    def _constants(self) -> Iterator[tuple[str, object]]:
        if not self._extracts:
            labels = {str(role): f"{label} " for role, label in self.labels.items()}
            yield "LABELS", {**labels, **({"tool": ""} if self.profile.stamp else {})}
        if self.profile.stamp:
            words = STAMPS[self.language]
            yield from ((key.upper(), words[key]) for key in ("user", "tool", "assistant"))
            yield "FROM", words["named"]
        if CONFIRMED in self.profile.admit:
            said = Utterance("user", "{}"), Utterance("assistant", "{}"), Utterance("user", "{}")
            yield "CONFIRMS", confirmation.request(said, self.language)[0].text
        if self.prompt:
            alone, whole = (
                self.prompt.messages(PromptValues("{}", (), notes, self.profile.note_words))[0].text
                for notes in ("", "{}")
            )
            yield "PROMPT", alone
            if self._rewrites:
                yield "NOTES", whole.removesuffix(alone)
