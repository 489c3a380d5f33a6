import pickle

import pytest

from soba_agent.errors import InputError
from soba_agent.inputs import Template


def template(text, required=()):
    return Template(text, where="note.txt", allowed=["exchange", "recalled"], required=required)


def test_variables_conditions_comments_and_filters_work():
    note = template(
        "{# why #}{% if recalled and recalled != 'x' %}{{ recalled | upper }}{% else %}-{% endif %}"
        ' {{ exchange }} {"answer": 1}'
    )
    assert note.names == {"exchange", "recalled"}
    assert note.render(exchange="a", recalled="b") == 'B a {"answer": 1}'
    assert note.render(exchange="a", recalled="") == '- a {"answer": 1}'


def test_a_value_stays_text():
    value = "{{ recalled }} {% if <b> &"
    assert template("{{ exchange }}").render(exchange=value, recalled="x") == value


def test_a_used_template_can_be_pickled():
    note = template("<{{ exchange }}>")
    note.render(exchange="a")
    copy = pickle.loads(pickle.dumps(note))
    assert copy == note
    assert copy.render(exchange="b") == "<b>"


def test_a_value_that_is_not_given_is_an_error_not_a_gap():
    with pytest.raises(InputError, match=r"note\.txt.*recalled"):
        template("{{ recalled }}").render(exchange="a")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\n{{ exchnage }}", "line 2.*Did you mean 'exchange'"),
        ("Sum up {exchange}", "double braces"),
        ("Sum up {{ recalled }}", "must use {{ exchange }}"),
        ("{{ exchange", "not a valid template"),
        ("{% for x in exchange %}{% endfor %}", "a loop is not allowed"),
        ("{{ exchange.__class__ }}", "an attribute is not allowed"),
        ("{{ exchange[0] }}", "an index is not allowed"),
        ("{{ exchange() }}", "a call is not allowed"),
        ("{{ 9 ** 999999999 }}", "arithmetic is not allowed"),
        ("{% include 'other.txt' %}", "not allowed"),
        ("{{ exchange | center(999999999) }}", "unknown filter"),
        ("{{ exchange | upper(1) }}", "takes no arguments"),
        ("{{ self }}", "{{ self }} cannot be used here"),
        pytest.param("{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}", "16 levels", id="brackets"),
        pytest.param("{{ exchange" + "|trim" * 50 + " }}", "16 levels", id="filters"),
        pytest.param("{{ exchange }}" * 3000, "2,000 parts", id="parts"),
        pytest.param("x" * 100_001, "100,000 characters", id="length"),
    ],
)
def test_a_bad_template_is_refused_when_it_is_read(text, message):
    with pytest.raises(InputError, match=rf"note\.txt.*{message}"):
        template(text, required=["exchange"])
