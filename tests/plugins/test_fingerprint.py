from functools import partial

import pytest
from helpers.plugins import EXAMPLES, run

from soba_agent import InputError
from soba_agent.plugins.factory import Factory

CELL = """
from langchain_core.tools import tool

PROMPT, LIMIT, calls, seen = "Be brief.", 3, 0, []

@tool
def look(query: str) -> str:
    "Looks."
    return query.lower()

class Base:
    size = 4
    built = 0

    @staticmethod
    def tidy(text):
        return text.strip()

class Store(Base):
    def recall(self, query, k=2):
        return [PROMPT for word in query if word in {"a", "b"}][:LIMIT], look

def make(context):
    global calls
    calls += 1
    Base.built += 1
    seen.append(context)
    return Store()

def unused():
    return 1
"""


def defined(code):
    exec(code, notebook := {"__name__": "__main__"})
    return notebook["make"]


def source(make):
    return Factory.load(make).source


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("return Store()", "return Base()"),
        ("Be brief.", "Be bold."),
        (", 3, 0", ", 4, 0"),
        ("k=2", "k=3"),
        ("size = 4", "size = 5"),
        ("text.strip", "text.title"),
        ("query.lower", "query.upper"),
        ('"b"', '"c"'),
    ],
)
def test_a_callables_identity_changes_with_any_code_that_it_reaches(old, new):
    assert source(defined(CELL.replace(old, new))) != source(defined(CELL))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\nclass Base", "\n\n# A comment.\nclass Base"),
        ("    global", '    """A docstring."""\n    global'),
        ("return 1", "return 2"),
    ],
)
def test_it_does_not_change_with_anything_else(old, new):
    assert source(defined(CELL.replace(old, new))) == source(defined(CELL))


def test_it_does_not_change_by_being_used():
    make = defined(CELL)
    before = source(make)
    make("context")
    assert source(make) == before


def test_it_covers_what_a_callable_was_made_with():
    class Maker:
        def __init__(self, k):
            self.k = k

        def __call__(self, context):
            return self.k

    def closure(k):
        return lambda context: k

    for maker in (Maker, closure, lambda k: partial(closure, k=k), lambda k: Maker(k).__call__):
        assert source(maker(1)) == source(maker(1)) != source(maker(2))


def test_a_run_is_not_resumed_with_an_edited_file(tmp_path):
    file = tmp_path / "mine.py"
    settings = {"agent": f"{file}:make", "protocol": "dialogue", "out": tmp_path / "run"}
    file.write_text(EXAMPLES["my_agent.py"])
    run(**settings)
    assert not run(**settings, size=2).stopped
    file.write_text(EXAMPLES["my_agent.py"].replace("Your notes", "Notes"))
    with pytest.raises(InputError, match=r"agent\.source"):
        run(**settings)
