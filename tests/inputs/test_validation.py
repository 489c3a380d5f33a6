import traceback
from typing import Annotated, Literal

import pytest
from pydantic import Field, field_validator

from soba_agent.errors import InputError
from soba_agent.inputs import read_yaml, validated
from soba_agent.records import Input


class Part(Input):
    stance: Literal["elicited", "scripted"] = "elicited"


class Plan(Input):
    name: str
    size: int = Field(1, ge=1)
    variants: dict[str, Part] = Field(default_factory=dict)
    steps: tuple[Annotated[Part, "a step"], ...] | None = None
    store: str | Part = "plain"
    model_options: dict[str, int] = Field(default_factory=dict)
    base_url: str = ""

    @field_validator("base_url")
    @classmethod
    def _is_http(cls, url):
        raise ValueError(f"{url} is not an HTTP address")


def refusal(data, where="plan"):
    with pytest.raises(InputError) as caught:
        validated(Plan, data, where)
    return caught.value


STANCE = "unknown key. Did you mean 'stance'?"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"variants": {"short": {"stanse": 1}}}, f"variants.short.stanse: {STANCE}"),
        ({"steps": [{}, {"Stance": 1}]}, f"steps[1].Stance: {STANCE}"),
        ({"store": {"stanse": 1}}, f"store.stanse: {STANCE}"),
        (
            {"store": {"stance": "scriptd"}},
            "store.stance: unknown value 'scriptd'. Did you mean 'scripted'?",
        ),
        ({"size": 0}, "size: should be greater than or equal to 1, not 0."),
        ({"size": "many"}, "size: should be a whole number, not 'many'."),
        ({"variants": []}, "variants: should be a mapping of keys to values."),
        ({"name": None}, "name: should be text, but is empty."),
        ({"name": 7}, "name: should be text, not 7. Put it in quotes."),
    ],
)
def test_one_message_names_the_key_and_the_fix(data, message):
    assert str(refusal({"name": "a"} | data)) == f"plan: {message}"


def test_a_misspelt_key_is_reported_rather_than_the_key_it_leaves_missing():
    assert str(refusal({})) == "plan: name: missing, and required."
    assert str(refusal({"nmae": "a"})) == "plan: nmae: unknown key. Did you mean 'name'?"


def test_the_line_is_given_for_a_yaml_file(tmp_path):
    path = tmp_path / "plan.yaml"
    path.write_text("name: a\nvariants:\n  short:\n    stanse: scripted\n")
    assert str(refusal(read_yaml(path), str(path))).endswith(f"{STANCE} (line 4)")


@pytest.mark.parametrize(
    "data", [{"model_options": {"x": "hush"}}, {"api_key": "hush"}, {"base_url": "hush"}]
)
def test_a_possible_secret_is_not_even_in_the_traceback(data):
    error = refusal({"name": "a"} | data)
    assert "hush" not in "".join(traceback.format_exception(error))
    assert error.__context__ is None
