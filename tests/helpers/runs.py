"""Runs in this process or as a command, and their results."""

import json
import subprocess
from pathlib import Path

from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

import soba_agent
from helpers.commands import Forked
from soba_agent.records import Fact
from soba_agent.runs.folder.reader import Folder
from soba_agent.scoring.candidates import Candidates

ROOT = Path(__file__).parents[2]

# For tests in which every note is recalled, so that no ranking matters.
EVERYTHING = {"base": "everything", "embedder": DeterministicFakeEmbedding(size=8)}


def run(study=None, **settings):
    return soba_agent.run(study, progress=False, **settings)


def figures(done, protocol, variant=0):
    return done.report.variants[variant].protocols[protocol]


def traced_results(done):
    """Every result with its trace."""
    folder = Folder(done.path)
    return [pair for number in folder.quartets for pair in folder.quartet(number)]


def soba(*arguments, cwd=None):
    done = Forked(*arguments, cwd=cwd).wait()
    return subprocess.CompletedProcess(arguments, done.code, done.out, done.err)


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


class FunctionModel(BaseChatModel):
    """A model that is a function of the texts it is sent."""

    function: object

    @property
    def _llm_type(self):
        return "function"

    def _generate(self, messages, stop=None, run_manager=None, **options):
        reply = self.function([message.text for message in messages])
        return ChatResult(generations=[ChatGeneration(message=AIMessage(reply))])


def as_released(report):
    """Without the figure and the warning that need what a stored result may not record."""
    warnings = tuple(each for each in report.warnings if each.code != "recall_never_chose")
    unrecorded = {"variants": {"__all__": {"protocols": {"__all__": {"recalled_tokens"}}}}}
    return report.model_copy(update={"warnings": warnings}).model_dump(exclude=unrecorded)


def two_values(old, new, language="en", subject=""):
    """Candidates as a fact has them. Each of `old` and `new` is a value and then its aliases."""
    fact = Fact(
        entity="",
        attribute="",
        old_value=old[0],
        new_value=new[0],
        old_aliases=old[1:],
        new_aliases=new[1:],
    )
    return Candidates(fact.candidates, language, subject)
