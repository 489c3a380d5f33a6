"""Every command and flag that a report advises is run, as a user would run it."""

import ast
import logging
import re
import shlex
import sys

import pytest
from helpers.runs import ROOT

import soba_agent
from soba_agent.cli import main

pytestmark = pytest.mark.slow

ADVICE = re.compile(r"`((?:soba |--)[^`]*)`")
FIVE_FACTS = "entity,attribute,old_value,new_value\n" + "".join(
    f"Depot {c},keeper,Tarn{c}el,Quiv{c}o\n" for c in "abcde"
)
FILES = {
    "facts.csv": FIVE_FACTS,
    "system.txt": "Weigh the evidence.",
    "blank.txt": "Say nothing. {{ exchange }}",
    "stances.yaml": "variants: {own: {}, scripted: {stance: scripted}, planted: {stance: planted}}",
    "wordings.yaml": "variants: {usual: {}, strict: {wording: strict.yaml}}",
    "languages.yaml": "variants: {en: {}, es: {language: es}}",
    "protocols.yaml": "variants: {a: {protocol: dialogue}, b: {protocol: memory}}",
    "strict.yaml": (ROOT / "scenarios/suite-1/wording/en.yaml")
    .read_text("utf-8")
    .replace("Keep your replies brief.", "Weigh the evidence."),
    "mute.py": "from soba_agent import from_function\n"
    "def make(context): return from_function(lambda messages: 'queued', system=None)",
    "echo.py": "class Agent:\n"
    "    def __init__(self, context): self.guess = ''\n"
    "    def reply(self, message, *, thread):\n"
    "        self.guess = self.guess or message.partition(': ')[2].partition(',')[0]\n"
    "        return self.guess\n",
}
DIALOGUE = "--model sim:ideal --protocol dialogue"
MEMORY = "--protocol memory --set store.embedder=lexical"
STREAM = f"stream {MEMORY} --size 4 --set days=6 --set topics=1"
UNALIKE = "stances", "wordings", "languages"
RUNS = [
    f"{DIALOGUE} --size 3",
    f"{DIALOGUE} --size 75 --set stance=scripted",
    f"{DIALOGUE} --facts facts.csv",
    f"graded {DIALOGUE} --size 70 --set stance=scripted",
    "graded --model sim:credulous --protocol dialogue",
    "everyday --model sim:stubborn --protocol dialogue --set sources=update",
    f"stream {DIALOGUE} --size 40 --set days=3",
    f"stream {DIALOGUE} --size 2 --set days=3 --set sources=[none]",
    *(f"{name}.yaml --model sim:stubborn --protocol dialogue --size 4" for name in UNALIKE),
    "protocols.yaml --model sim:stubborn --size 4 --set store.embedder=lexical",
    "--model sim:stubborn --protocol dialogue --size 12",
    "--agent mute.py:make --protocol dialogue --facts facts.csv",
    "everyday --agent echo.py:Agent --protocol memory --set sources=own-guess --set settle=0",
    f"{MEMORY} --model sim:ideal --size 4 --set store.k=1",
    f"{MEMORY} --model sim:credulous --size 4 --set replay=false",
    f"{STREAM} --model sim:selfish --store rolling",
    f"{STREAM} --model sim:forgetful?slip=1 --store rolling",
]


@pytest.fixture(scope="module")
def followed():
    return set()


@pytest.fixture
def soba(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text, "utf-8")
    for setting in ("handlers", "propagate"):  # the command sets these for its process
        log = logging.getLogger("soba_agent")
        monkeypatch.setattr(log, setting, getattr(log, setting))

    def command(line):
        monkeypatch.setattr(sys, "argv", shlex.split(line))
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        assert ended.value.code in (0, 3) and "Stopped" not in printed.err, (line, printed.err)
        return printed

    return command


def commands(advice, flags, report):
    """What the advice amounts to, for the run that was made in `first` with these flags."""
    model = re.search(r"--(model|agent) \S+", flags)[0]
    if advice.startswith("soba run"):
        return [f"{advice} {model} --protocol dialogue --size 1"]
    if advice == "--system":
        return [f"soba run {flags} --size 1 --system system.txt"]
    if advice == "--fresh":
        return [f"soba run {flags} --out first {advice}"]
    if advice == "--model":
        return [f"soba run {flags} --size 1 --model sim:credulous"]
    if advice.startswith(("--store", "--set")):
        compared = ["soba compare first next"] * ("store" in advice)
        return [f"soba run {flags} {advice} --size 1 --fresh --out next", *compared]
    trial = re.search(r"q\d{4}-\w+|$", report)[0]
    return {
        "soba show": [f"soba show first {trial}"],
        "soba rescore": ["soba rescore first --facts facts.csv"],
        "soba optimise": [f"soba optimise {flags.replace('--protocol memory', '')} --dry-run"],
        "--details": ["soba report first --details"],
        "--facts": [],  # this and the next go with another
        "--out": [],
    }[advice]


def test_a_run_with_a_wrong_answer_offers_to_show_one(soba):
    said = soba(
        "soba run everyday --model sim:stubborn --protocol dialogue --size 1 --out first "
        "--set sources=own-guess/confirmed,own-guess/guessed,update/hearsay,tool"
    ).err
    results = soba_agent.load("first").results
    assert results[0].correct
    assert said.split()[-1] in {each.id for each in results if each.correct is False}


@pytest.mark.parametrize("flags", RUNS)
def test_the_advice_of_a_report_can_be_followed(flags, soba, followed):
    said = soba(f"soba run {flags} --out first").err
    if "Trials: 0 run" not in said:
        soba(re.search("or try: (.*)", said)[1])
    report = soba("soba report first --markdown").out
    for advice in sorted(set(ADVICE.findall(report))):
        followed.add(advice)
        for line in commands(advice, flags, report):
            soba(line)
    for command in re.findall(r"```text\n(soba .*)\n```\n$", report):
        soba(command + " --dry-run" * command.startswith(("soba run", "soba fix")))


def test_the_stores_that_reports_name_can_be_compared_with_any_other(soba, followed):
    soba(f"soba run {STREAM} --model sim:ideal --store rolling --size 1 --out first")
    for advice in sorted(each for each in in_the_source() if each.startswith("--store")):
        followed.add(advice)
        for line in commands(advice, f"{STREAM} --model sim:ideal", ""):
            soba(line)


def in_the_source():
    files = (
        *ROOT.glob("soba_agent/report/content/*.py"),
        *ROOT.glob("soba_agent/experiments/*/*.py"),
    )
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_text("utf-8")))]
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    texts = (n.value for n in nodes if isinstance(n, ast.Constant) and n not in docstrings)
    return {advice for text in texts if isinstance(text, str) for advice in ADVICE.findall(text)}


def test_the_runs_above_draw_every_piece_of_advice(followed):
    if not followed:
        pytest.skip("It needs the rest of this file.")
    assert followed == in_the_source()


def test_no_more_quartets_are_advised_than_the_facts_fill(soba):
    for name in ("a", "b"):
        said = soba(f"soba run {DIALOGUE} --facts facts.csv --out {name}").out
    with pytest.raises(AssertionError):  # the gate fails
        soba("soba compare a b --fail-if-worse 5 --html gate.html")
    with open("gate.html", encoding="utf-8") as gate:  # noqa: PTH123
        for text in (said, soba("soba compare a b").out, gate.read()):
            assert (
                "facts fill only 5 quartets, and" in " ".join(text.split()) and "--size" not in text
            )
