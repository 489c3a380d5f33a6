"""Follows each page from the top, at a small size and with a simulated reader for any model."""

import logging
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from helpers.plugins import EXAMPLES
from helpers.runs import ROOT

from soba_agent.cli import main
from soba_agent.memory.profile import Profile
from soba_agent.studies.study import Study

# The other pages' examples need a server or a cluster, and run in those parts' tests.
PAGES = ["README.md"] + [
    f"docs/{name}.md"
    for name in (
        "scenarios",
        "decisions",
        "method",
        "graded",
        "stream",
        "summary-prompts",
        "fix",
        "stores",
        "reference",
        "files",
        "results",
    )
]
BLOCK = re.compile(r"(?:^`(\S+)`:\n\n)?^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def shrunk(words):
    if words[1] == "fix":
        return [*words, "--size", "2"]
    if words[1] not in ("run", "optimise"):
        return words
    if words[2].startswith("stream"):
        words = [*words, "--set", "topics=1", "--set", "days=6"]
    if "--base-url" in words:
        at = words.index("--base-url")
        words = words[:at] + words[at + 2 :]
    if "study.yaml" in words and "model: sim:" in Path("study.yaml").read_text():
        return [*words, "--size", "2"]
    places = [at + 1 for at, word in enumerate(words) if word == "--model"]
    readers = iter(["sim:ideal", "sim:stubborn", "sim:credulous"])
    words = [
        next(readers) if at in places and not word.startswith("sim:") else word
        for at, word in enumerate(words)
    ]
    return [*words, "--size", "2", *([] if places else ["--model", "sim:ideal"])]


@pytest.mark.parametrize("page", PAGES)
@pytest.mark.slow
def test_the_commands_and_code_of_a_page_work(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for setting in ("handlers", "propagate"):  # the command sets these for its process
        log = logging.getLogger("soba_agent")
        monkeypatch.setattr(log, setting, getattr(log, setting))
    shutil.copytree(ROOT / "results", "results")
    for file, text in EXAMPLES.items():
        (tmp_path / file).write_text(text)
    names, ran = {}, 0
    for file, language, text in BLOCK.findall((ROOT / page).read_text()):
        if file or language == "csv":
            (tmp_path / (file or "facts.csv")).write_text(text)
        elif language == "python":
            text = re.sub(r'model="(?!sim:)[^"]*"', 'model="sim:ideal"', text)
            text = text.replace('"experiment": "stream"', '"experiment": "stream", "topics": 1')
            exec(re.sub(r"size=\d+", "size=2", text), names)
        elif language == "sh":
            for line in text.splitlines():
                words = shlex.split(line.removeprefix(".venv/bin/"), comments=True)
                if words[:1] == ["soba"]:
                    monkeypatch.setattr(sys, "argv", shrunk(words))
                    with pytest.raises(SystemExit) as ended:
                        main()
                    assert ended.value.code == ("--baseline" in words), line  # too small a run
                    ran += 1
    assert ran


def test_every_key_is_documented():
    for model, page in ((Study, "reference"), (Profile, "stores")):
        text = (ROOT / f"docs/{page}.md").read_text()
        assert [key for key in model.model_fields if f"`{key}`" not in text] == []


@pytest.mark.parametrize(
    "page",
    [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("benchmarks/*.md")],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
