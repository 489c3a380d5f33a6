import pytest

from soba_agent.experiments.fact_groups import confusable
from soba_agent.records import Fact

SEAT = Fact(
    entity="Orla Freight",
    attribute="head office",
    old_value="Tarnel",
    new_value="Port Quivo",
    new_aliases=("PQ",),
)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, False),
        ({"old_value": "Port Askew"}, False),
        ({"old_value": "TARNEL"}, True),
        ({"new_value": "East Tarnel"}, True),
        ({"new_value": "Quivo"}, True),
        ({"old_aliases": ("pq",)}, True),
        ({"entity": "Bank of Tarnel"}, True),
    ],
)
def test_facts_are_confusable_if_a_note_on_one_names_a_value_of_the_other(change, expected):
    other = Fact(entity="Kestrel", attribute="depot", old_value="Brovia", new_value="Dunmore")
    other = other.model_copy(update=change)
    assert confusable(SEAT, other) is confusable(other, SEAT) is expected
