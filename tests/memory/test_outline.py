import pytest

from soba_agent.memory.outline import notes_in


@pytest.mark.parametrize(
    ("text", "notes"),
    [
        ("## Acme\n- CEO: Ann\n\n## Bolt\n- CEO: Ann", ["Acme: CEO: Ann", "Bolt: CEO: Ann"]),
        (
            "## Firms\n### Acme\nIn Oslo.\n## Ships\nNone.",
            ["Firms: Acme: In Oslo.", "Ships: None."],
        ),
        ("Acme\n====\nStaff\n---\n* Ann\n\n---\n+ Bo", ["Acme: Staff: Ann", "Acme: Staff: Bo"]),
        ("**Acme**\nIn Oslo.\n- old\nBolt:\n1. new", ["**Acme**: In Oslo.: old", "Bolt: 1. new"]),
        ("- Acme\n  - Ann\n\t- since May\n- Bolt", ["Acme: Ann: since May", "Bolt"]),
        ("| firm | CEO |\n|---|---|\n| Acme | Ann |", ["| firm | CEO |: | Acme | Ann |"]),
        ("## The CEO is Ann\n## Bolt\n<!-- not\nloaded -->", ["The CEO is Ann", "Bolt"]),
        ("One fact.\nAnother.\n-5 degrees", ["One fact.", "Another.", "-5 degrees"]),
        ("", []),
    ],
)
def test_a_note_holds_the_lines_that_it_stands_under(text, notes):
    assert notes_in(f"# Memory\n{text}", "# Memory") == notes
