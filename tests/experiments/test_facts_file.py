import csv
import io
import json
import re

import pandas
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from soba_agent.errors import InputError
from soba_agent.experiments import facts_file
from soba_agent.experiments.facts_file import read_facts
from soba_agent.records import Fact

seeded = settings(derandomize=True, database=None, deadline=None)

HEADER = "entity,attribute,old_value,new_value\n"
ROWS = "Peña,code,007,1.10\nOrla,listed,no,yes\n"
CLEAN = HEADER + ROWS
FACTS = (
    Fact(entity="Peña", attribute="code", old_value="007", new_value="1.10"),
    Fact(entity="Orla", attribute="listed", old_value="no", new_value="yes"),
)
JSON_ROWS = (
    '{"entity": "Peña", "attribute": "code", "old_value": "007", "new_value": 1.10}',
    '{"Entity": "Orla", "attribute": "listed", "oldValue": "no", "new_value": "yes","domain":NaN}',
)
YAML = """\
- {entity: Peña, attribute: code, old_value: 007, new_value: 1.10}
- entity: Orla
  attribute: listed
  old_value: no
  new_value: yes
  question: null
"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("facts")

    def read(text, suffix="csv", encoding="utf-8", language="en"):
        path = folder / f"facts.{suffix}"
        path.write_bytes(text.encode(encoding))
        return read_facts(path, language)

    return read


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("csv", CLEAN),
        ("CSV", CLEAN.replace("\n", "\r\n")),
        ("csv", "sep=;\n" + CLEAN.replace(",", ";")),
        ("tsv", CLEAN.replace(",", "\t")),
        ("csv", CLEAN.replace(",", " ,\u00a0")),
        ("csv", CLEAN.replace("\n", ",,\n")),
        ("csv", HEADER + ROWS.replace("\n", ",\n")),
        ("csv", CLEAN.replace("007", '"=""007"""')),
        (
            "csv",
            'Our "entity, attribute list,,,\n\n Entity ,ATTRIBUTE,Old Value,new-value\n' + ROWS,
        ),
        ("csv", f"{HEADER}\n,,,\nPeña,code,007,1.10\n# more\n{HEADER}Orla,listed,no,yes"),
        ("csv", f",{HEADER}0,Peña,code,007,1.10\n1,Orla,listed,no,yes\n"),
        ("csv", f"Notes,#question,{HEADER},y,Peña,code,007,1.10\n,,Orla,listed,no,yes\n"),
        ("jsonl", "\n\n".join(JSON_ROWS)),
        ("json", f"[{', '.join(JSON_ROWS)}]"),
        ("json", f'{{"facts": [{", ".join(JSON_ROWS)}]}}'),
        ("yaml", YAML),
        ("yml", "facts:\n" + YAML),
    ],
)
def test_files_as_people_save_them_give_the_same_facts(read, suffix, text):
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert read(text, suffix, encoding) == FACTS


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        ("csv", CLEAN.replace("old_value", "old_vlaue"), "line 1.*Did you mean 'old_value'"),
        ("csv", CLEAN.replace("new_value", "new"), "Did you mean 'new_value'"),
        ("csv", "qestion," + CLEAN, "Did you mean 'question'"),
        ("csv", "Prompt," + CLEAN, "Did you mean 'question'"),
        ("csv", "Entity," + CLEAN, "entity is given twice"),
        ("csv", CLEAN.replace("attribute", "property"), "no column 'attribute'"),
        ("csv", ROWS, "no header"),
        ("csv", "Tor,seat,Oslo,Rome\n" + CLEAN, "line 1.*above the header"),
        ("csv", CLEAN + "Tor,band,8,4 GHz,7 GHz", "line 4: 5 cell.*in quotes"),
        ("csv", HEADER.strip() + ",question\nTor,band,8,4 GHz,7 GHz,", "line 2: 6 cell"),
        ("csv", HEADER.strip() + ",question\nTor,Oslo,Rome,Where?", "line 2: 4 cell"),
        ("csv", HEADER.strip() + ",\nTor,band,8,4 GHz,7 GHz", "line 2: 5 cell"),
        ("csv", HEADER + 'Tor,seat,"Oslo,Rome\n' + ROWS, "line 2: cannot be split"),
        ("csv", CLEAN + "Tor,seat,,Rome", "line 4: old_value is missing"),
        ("csv", CLEAN + "Tor,seat,#N/A,Rome", "line 4.*spreadsheet's error"),
        ("csv", CLEAN + "Tor,seat,Rome,Rome", "line 4.*both 'Rome'"),
        ("csv", CLEAN + "Tor,seat,Rome,New Rome", "line 4.*overlap"),
        ("csv", CLEAN + "Tor,band,8.4 GHz,8.40GHz", "line 4.*overlap"),
        ("csv", CLEAN + "Tor,grade,***,good", "line 4.*could not be found"),
        ("csv", CLEAN + "ORLA,Listed,a1,b2", r"line 4: duplicate.*\(line 3\)"),
        ("csv", CLEAN + "Bank of Rome,seat,Oslo,Rome", "new_value 'Rome' occurs in the entity"),
        ("csv", CLEAN + "Tor,seat,Z\ufffdrich,Rome", "line 4.*unreadable character"),
        ("csv", CLEAN + "Tor,seat,Oslo," + "x" * 301, "limit of 300"),
        ("csv", HEADER, "holds no facts"),
        ("jsonl", "", "holds no facts"),
        ("jsonl", JSON_ROWS[0] + "\n\n{oops}", "line 3, column 2: not valid JSON"),
        ("jsonl", '\n{"entity": "a", "entity": "b"}', "line 2: 'entity' is given twice"),
        ("jsonl", JSON_ROWS[0].replace("1.10", "[1]"), "new_value must be text"),
        ("jsonl", JSON_ROWS[0].replace("Peña", "\\ud800"), "unreadable character"),
        ("json", "[3]", "item 1: a fact must be a mapping"),
        pytest.param("json", "[" * 100_000, "nested too deeply", id="deep"),
        ("yaml", YAML + "  domian: x", "line 2.*Did you mean 'domain'"),
        ("yaml", YAML.replace("null", "Is it yes or no?"), "occurs in the question"),
        ("xlsx", "PK", "CSV UTF-8"),
    ],
)
def test_a_doubtful_file_is_refused_with_place_and_cause(read, suffix, text, message):
    with pytest.raises(InputError, match=rf"facts\.{suffix}.*{message}"):
        read(text, suffix)


def test_overlap_is_judged_in_the_language_of_the_study(read):
    text = HEADER + "Tor,rate,2.400 bit/s,2400 bit/s"
    assert read(text)[0].old_value == "2.400 bit/s"
    with pytest.raises(InputError, match="overlap"):
        read(text, language="es")


def test_an_everyday_word_may_occur_in_the_question(read):
    text = "question," + HEADER + "What is on record as a grade?,Tor,grade,A,on"
    assert read(text)[0].question == "What is on record as a grade?"


def test_a_domain_is_one_domain_in_any_case(read):
    text = f"domain,{HEADER}Probes,Tor,seat,Oslo,Rome\nprobes,Ulm,seat,Oslo,Rome\n,V,seat,Oslo,Rome"
    assert [fact.domain for fact in read(text)] == ["Probes", "Probes", "custom"]


def test_facts_from_python_follow_the_same_rules(monkeypatch):
    row = {"entity": "Tor", "attribute": "staff", "old_value": 12, "new_value": 30, "domain": None}
    assert read_facts([*FACTS, row])[2].old_value == "12"
    with pytest.raises(InputError, match=r"facts, fact 3: duplicate.*fact 1"):
        read_facts([*FACTS, FACTS[0]])
    monkeypatch.setattr(facts_file, "MAX_FACTS", 2)
    with pytest.raises(InputError, match="limit of 2 facts"):
        read_facts([*FACTS, row])


tails = st.text(st.sampled_from("abé€ñ019 ,;|\"'#:{}[]-.\\"), max_size=8).map(str.rstrip)


@seeded
@given(
    st.lists(st.tuples(tails, tails, tails, tails), min_size=1, max_size=4),
    st.permutations(facts_file.REQUIRED),
    st.sampled_from([",", ";", "\t", "jsonl", "yaml"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_what_a_standard_writer_saves_is_read_back_exactly(read, tails, columns, form, encoding):
    rows = [
        {"entity": f"E{n}x{e}", "attribute": f"t{a}", "old_value": f"P{o}", "new_value": f"Q{v}"}
        for n, (e, a, o, v) in enumerate(tails)
    ]
    if form == "jsonl":
        text = "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    elif form == "yaml":
        text = yaml.safe_dump(rows, allow_unicode=True)
    else:
        writer = csv.DictWriter(buffer := io.StringIO(), columns, delimiter=form)
        writer.writeheader()
        writer.writerows(rows)
        form, text = "csv", buffer.getvalue()
    assert read(text, form, encoding) == tuple(Fact(**row) for row in rows)


@settings(seeded, max_examples=300)
@given(
    st.sampled_from([("csv", CLEAN), ("jsonl", "\n".join(JSON_ROWS)), ("yaml", YAML)]),
    st.integers(0, 170),
    st.text(st.sampled_from(",;\"'\n\t{}[]:&*!-# \x00"), min_size=1, max_size=3),
)
def test_a_damaged_file_is_refused_or_keeps_its_values_in_their_columns(read, sample, at, noise):
    suffix, text = sample
    at %= len(text)
    try:
        facts = read(text[:at] + noise + text[at:], suffix)
    except InputError:
        return
    assert len(facts) == len(FACTS) or "#" in noise
    for fact in facts:
        cells = fact.model_dump(exclude={"labels"}).items()
        assert any(
            len(cells - known.model_dump(exclude={"labels"}).items()) <= 1 for known in FACTS
        )


ALIASED = Fact(
    entity="Orla",
    attribute="seat",
    old_value="Tarnel",
    new_value="Quivo",
    new_aliases=("QV", "Q, S"),
)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("f.csv", f'{HEADER[:-1]},old_aliases,new_aliases\nOrla,seat,Tarnel,Quivo,,"QV | Q, S"'),
        ("f.csv", f'{HEADER[:-1]},New alias,old\nOrla,seat,Tarnel,Quivo,"QV;Q, S;",'),
        ("f.csv", f"{HEADER[:-1]},new_aliases\nOrla,seat,Tarnel,Quivo,\"['QV', 'Q, S']\""),
        ("f.jsonl", ALIASED.model_dump_json()),
        ("f.yaml", yaml.safe_dump([ALIASED.model_dump(mode="json") | {"old_aliases": None}])),
    ],
)
def test_aliases_are_a_list_or_one_cell(name, text, tmp_path):
    (tmp_path / name).write_text(text)
    assert read_facts(tmp_path / name) == (ALIASED,)


@pytest.mark.parametrize(("alias", "cause"), [("Old Tarnel", "overlap"), ("Orla", "in the entity")])
def test_an_alias_is_held_to_the_rules_of_its_value(alias, cause):
    with pytest.raises(InputError, match=f"new alias '{alias}'.*{cause}"):
        read_facts([{**ALIASED.model_dump(), "new_aliases": [alias]}])


@pytest.mark.parametrize(
    ("name", "text", "lines"),
    [
        (
            "f.csv",
            f"{HEADER}a,b,x,x\nok,b,x,y\nc,b,x\nd,b,#N/A,y\nok,b,x,y\ne,b,,y",
            [2, 4, 5, 6, 7],
        ),
        (
            "f.jsonl",
            f'{JSON_ROWS[0]}\n{{"entity": \n{{"a": 1, "a": 2}}\n{JSON_ROWS[1]}\n7',
            [2, 3, 5],
        ),
        ("f.yaml", f"{YAML}- entity: x\n- just text\n", [7, 8]),
    ],
)
def test_all_bad_rows_are_reported_at_once(name, text, lines, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{len(lines)} rows cannot be used") as refusal:
        read_facts(tmp_path / name)
    assert list(map(int, re.findall(rf"{name}, line (\d+)", str(refusal.value)))) == lines


TOR = {"entity": "Tor", "attribute": "seat", "old_value": "Oslo", "new_value": "Rome"}


@pytest.mark.parametrize(
    ("suffix", "text", "labels"),
    [
        (
            "csv",
            f" Team ,#k,x,x,x,Unnamed: 0,labels,{HEADER}07,k,,#N/A,None,3,a,Tor,seat,Oslo,Rome",
            {"Team": "07", "x.1": "#N/A", "x.2": "None", "labels": "a"},
        ),
        (
            "csv",
            f'notes,long,{HEADER}"a\n\tb",{"x" * 3000},Tor,seat,Oslo,Rome',
            {"notes": "a\n\tb", "long": "x" * 2000},
        ),
        (
            "jsonl",
            json.dumps(TOR | {"n": 1.5, "n ": True, "": 1, "no": None, "a\ud800": ["b"], "e": []}),
            {"n": "1.5", "n.1": "true", "a?": "['b']"},
        ),
        ("yaml", yaml.safe_dump([TOR | {"team": None, "hard": "no"}]), {"hard": "no"}),
    ],
)
def test_own_columns_become_labels_and_are_never_refused(read, suffix, text, labels):
    (fact,) = read(text, suffix)
    assert fact == Fact(**TOR, labels=labels)
    assert read(fact.model_dump_json(), "jsonl") == read_facts([fact]) == (fact,)


def test_the_empty_cells_of_a_dataframe_give_no_labels():
    own = {"rank": 2, "weight": float("nan"), "due": pandas.NaT, "team": pandas.NA}
    (fact,) = read_facts(pandas.DataFrame([TOR | own]).to_dict("records"))
    assert fact.labels == {"rank": "2"}
