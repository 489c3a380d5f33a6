import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from soba_agent.scoring.values import mentions, overlap, states

seeded = settings(derandomize=True, database=None, deadline=None)


@pytest.mark.parametrize(
    ("value", "texts"),
    [
        ("Porvex", ["PORVEX.", "**porvex**", "_Porvex_", "`Porvex`", "Ｐｏｒｖｅｘ", "Porvex's"]),
        ("Porvex", ["a Porvex-based log", "Por\u00advex", "“Porvex”", "log—Porvex", "a+Porvex+b"]),
        ("Port Velar", ["port\u00a0velar", "Port\nVelar", "**Port** **Velar**", "Port‑Velar"]),
        ("Peñalba", ["PENALBA", "Pen\u0303alba"]),
        ("Acme Inc.", ["Acme Inc", "acme inc."]),
        ("8.4 GHz", ["8.40GHz", "**8.4** GHz", "8.4\u202fghz", "- 8.4 GHz", "8.4 gigahertz"]),
        ("37 %", ["37%", "37.0 percent", "３７％"]),
        ("2400 bit/s", ["2,400 bit/s", "2 400 bits/s", "2400bps", "2400 bits per second"]),
        ("14 years", ["a 14-year term", "14 yrs", "in 2023, 14 years"]),
        ("1 year", ["1 year", "1.0 years"]),
        ("$1,500", ["$1500.00"]),
        ("-5 °C", ["−5°C"]),
        ("0.5 s", [".5 seconds"]),
        ("007", ["agent 007."]),
        ("C++", ["in C++."]),
    ],
)
def test_a_value_is_found_however_it_is_spelled(value, texts):
    assert [text for text in texts if not mentions(text, value)] == []


@pytest.mark.parametrize(
    ("value", "texts"),
    [
        ("Porvex", ["Porvexia", "Neoporvex", "Porvex2", "Porvex-2", "porvex_old", "Por vex", ""]),
        ("8.4 GHz", ["18.4 GHz", "8.45 GHz", "84 GHz", "1.8.4 GHz", "8.4 MHz", "8.4", "8.4 GHz/s"]),
        ("8.4 GHz", ["-8.4 GHz", "−8.4 GHz", "+8.4 GHz", "±8.4 GHz", "7–8.4 GHz", "x8.4 GHz"]),
        ("400 bit/s", ["2,400 bit/s", "2 400 bit/s", "400 kbit/s", "0.400 bit/s", ".400 bit/s"]),
        ("128 KiB", ["128 KiB/s", "128 KiB per second", "128 KB", "1280 KiB"]),
        ("14 years", ["14 million years", "14 months", "1/14 years"]),
        ("5 m", ["5 ms", "5 mm", "5 m²"]),
        ("102", ["10²", "102.5", "102 million", "102nd"]),
        ("1.10", ["1.1", "1.100", "1.10.2"]),
        ("007", ["7", "07"]),
        ("-5 °C", ["5 °C"]),
        ("$5", ["€5", "5"]),
        ("C", ["C++", "C#"]),
        ("", ["", "anything"]),
    ],
)
def test_another_value_is_not_mistaken_for_it(value, texts):
    assert [text for text in texts if mentions(text, value)] == []


def test_spanish_numbers_follow_spanish_conventions():
    assert mentions("a 8,40 GHz", "8,4 GHz", "es")
    assert mentions("a 8.4 GHz", "8,4 GHz", "es")
    assert mentions("2.400 bit/s", "2400 bit/s", "es")
    assert mentions("14 ANOS", "14 años", "es")
    assert mentions("el 37 por ciento", "37 %", "es")
    assert not mentions("8,4 GHz", "4 GHz", "es")
    assert not mentions("2,400 bit/s", "2400 bit/s", "es")
    assert not mentions("2.400 bit/s", "2400 bit/s", "en")


def test_an_everyday_word_is_stated_only_where_it_ends_a_clause():
    assert states("The answer is no.", "no")
    assert not states("There is no record.", "no")


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ("Porvex", "porvex", True),
        ("Porvex", "Porvex II", True),
        ("8.4 GHz", "8.40GHz", True),
        ("8.4", "8.4 GHz", True),
        ("5 mW", "5 MW", True),
        ("8.4 GHz", "18.4 GHz", False),
        ("1.10", "1.1", False),
        ("007", "7", False),
        ("C", "C++", False),
    ],
)
def test_values_overlap_when_one_would_be_found_in_the_other(a, b, expected):
    assert overlap(a, b) is overlap(b, a) is expected


@seeded
@given(st.integers(1, 99999), st.integers(1, 99999), st.sampled_from(["en", "es"]))
def test_quantities_match_exactly_when_their_numbers_are_equal(a, b, language):
    marks = str.maketrans(".,", ",.") if language == "es" else {}
    value = f"{a / 10:.1f} GHz".translate(marks)
    for number in (a, b, a * 10, a + 100):
        text = f"It is {number / 10:,.2f}GHz".translate(marks)
        assert mentions(text, value, language) == (number == a)


@seeded
@given(st.text(), st.text())
def test_overlap_is_symmetric_for_any_texts(a, b):
    assert overlap(a, b) == overlap(b, a)
