"""Test cases as CI wants them: as JUnit XML, as an assertion's message, and in a pull request."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from xml.etree import ElementTree

from soba_agent.report import markdown
from soba_agent.report.content import baselines, words
from soba_agent.report.content.cases import Case
from soba_agent.report.content.page import Block, Command, Listing, Page, Paragraph
from soba_agent.report.text import one_line, plural, printable, shorten
from soba_agent.scoring.exchange import elided

MAX_MARKDOWN_LINES = 25
MAX_LISTED, MAX_ASSERTED = 4, 10  # cases
_NOT_XML = re.compile("[\ufffe\uffff]")


def junit(page: Page, cases: Sequence[Case]) -> str:
    """A failure's message holds its conversation, and so does its body: tools show one or other."""
    title = f"SoBA: {page.title}" + f" ({words.SIMULATED})" * page.simulated
    root = ElementTree.Element("testsuites", _counts(cases), name=_xml(title))
    for group, some in groupby(cases, lambda each: each.group):
        own, name = [*some], _xml(group + f" ({words.SIMULATED})" * page.simulated)
        suite = ElementTree.SubElement(root, "testsuite", _counts(own), name=name)
        for case in own:
            element = ElementTree.SubElement(
                suite, "testcase", classname=name, name=_xml(case.name)
            )
            if case.status != "passed":
                text = _xml(case.in_full)
                ElementTree.SubElement(element, case.status, message=text).text = text
            elif not case.is_firm:
                ElementTree.SubElement(element, "system-out").text = _xml(case.message)
        if caveats := _caveats(page):
            ElementTree.SubElement(suite, "system-out").text = _xml(caveats)
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode", xml_declaration=True) + "\n"


def assertion(page: Page, cases: Sequence[Case]) -> str:
    """Empty if no case failed."""
    if not (bad := [each for each in cases if each.is_bad]):
        return ""
    first = next(each for each in page.decision if isinstance(each, Paragraph)).text
    parts = [f"{each.name} ({each.group}): {each.in_full}" for each in bad[:MAX_ASSERTED]]
    parts += [f"And {len(bad) - MAX_ASSERTED:,} more."] * (len(bad) > MAX_ASSERTED)
    return printable("\n\n".join([first + f" ({words.SIMULATED})" * page.simulated, *parts]))


def pull_request(page: Page, cases: Sequence[Case]) -> str:
    """The decision, the cases that failed, what fits of one conversation, and the next command."""
    decided, *next_step = page.decision
    bad = [each for each in cases if each.is_bad]
    shown = (bad or cases)[:MAX_LISTED]
    listed = [
        Paragraph(shorten(each.message, 300), f"{each.name} ({each.group})") for each in shown
    ]
    counts = Counter(each.status for each in cases)
    unsure = words.unsure(sum(each.status == "passed" and not each.is_firm for each in cases))
    tally = f"{counts['passed']:,} of {plural(len(cases), 'check')} passed{unsure}."
    tally += f" The full report has {plural(len(page.warnings), 'warning')}." * bool(page.warnings)
    marked = f"{words.SIMULATED}: {words.WHY_SIMULATED} " * page.simulated
    head = [
        f"### SoBA: {markdown.escape(page.title)}\n{markdown.block(decided)}",
        markdown.escape(f"{marked}{tally} {_caveats(page)}"),
        "\n".join(f"- {markdown.block(each)}" for each in listed),
    ]
    tail = "\n".join(markdown.block(_on_one_line(each)) for each in next_step)
    room = MAX_MARKDOWN_LINES - "\n\n".join([*head, "```\n```", tail]).count("\n") - 1
    lines = next((each.conversation for each in bad if each.conversation), "").splitlines()
    conversation = markdown.block(Listing("\n".join(elided(lines, room)))) * (
        bool(lines) and room > 2
    )
    return "\n\n".join(filter(None, [*head, conversation, tail])) + "\n"


def _caveats(page: Page) -> str:
    """What a green check must not hide."""
    found = (each for each in page.summary if each.tone == "alarm" or each.lead == baselines.BUT)
    return shorten(" ".join(each.text for each in found), 600)


def _on_one_line(block: Block) -> Block:
    return replace(block, text=one_line(block.text)) if isinstance(block, Command) else block


def _counts(cases: Sequence[Case]) -> dict[str, str]:
    found = Counter(each.status for each in cases)
    names = {"failures": found["failure"], "errors": found["error"], "skipped": found["skipped"]}
    return {key: str(count) for key, count in {"tests": len(cases), **names}.items()}


def _xml(text: str) -> str:
    return _NOT_XML.sub("\ufffd", printable(text))
