"""The user's facts that share a value never meet in one stream trial."""

from itertools import combinations

import pytest
from helpers.runs import figures
from helpers.streams import ROLLING, stream
from hypothesis import given, settings
from hypothesis import strategies as st

from soba_agent import InputError
from soba_agent.experiments.fact_groups import in_groups
from soba_agent.records import Fact
from soba_agent.studies.plan import plan_study

CITIES = ["Tarnel", "Quivo", "Velmora", "Dastwick", "Orlen", "Brovia", "Dunmore", "Kesh"]


def rows(*pairs):
    return [
        {"entity": f"Depot {chr(97 + n % 26) * (2 + n // 26)}", "attribute": "site"}
        | {"old_value": old, "new_value": new}
        for n, (old, new) in enumerate(pairs)
    ]


def planned(facts, **more):
    return plan_study("stream", {"facts": facts, "topics": 2, "size": 1} | more)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.permutations(CITIES).map(lambda p: p[:2]), max_size=30), st.integers(2, 4))
def test_no_group_shares_a_value_and_more_facts_change_no_group(pairs, size):
    facts = [Fact(domain="d", **row) for row in rows(*pairs)]
    grouped = in_groups(facts, size, "en")
    assert len(set(grouped)) == len(grouped) and not len(grouped) % size
    for start in range(0, len(grouped), size):
        for a, b in combinations(grouped[start : start + size], 2):
            assert not {a.old_value, a.new_value} & {b.old_value, b.new_value}
    fewer = in_groups(facts[: len(facts) // 2], size, "en")
    assert grouped[: len(fewer)] == fewer


def test_facts_that_do_not_clash_keep_their_order():
    facts = rows(*zip(CITIES[:6:2], CITIES[1::2], strict=False))
    assert [each.entity for each in planned(facts).facts] == [each["entity"] for each in facts]


def test_values_that_overlap_are_kept_apart_too():
    facts = rows(("Tarnel", "Quivo"), ("New Tarnel", "Kesh"), ("Orlen", "Brovia"))
    assert [each.old_value for each in planned(facts).facts[:2]] == ["Tarnel", "Orlen"]


def test_a_rational_reader_is_right_on_a_file_that_is_sorted_by_value(tmp_path):
    facts = rows(*[("Tarnel", "Quivo"), ("Quivo", "Tarnel")] * 2, *[("Orlen", "Kesh")] * 6)
    done = stream(facts=facts, topics=2, size=4, store=ROLLING, out=tmp_path)
    assert figures(done, "memory").accuracy.value == 1 and done.report.max_size == 4
    assert all(len({t.old_value for t in r.finals} & {"Orlen"}) == 1 for r in done.results)
    assert "2 of your 10 facts are left out" in str(done.report.warnings)


def test_facts_that_all_share_a_value_are_refused():
    with pytest.raises(InputError, match=r"2 facts that share no value.*topics=1"):
        planned(rows(*[("Tarnel", "Quivo")] * 4))
    assert planned(rows(*[("Tarnel", "Quivo")] * 4), topics=1).size == 1
