import json
import random
import re
import shutil

import pytest
from helpers.model_server import Completion, serve
from helpers.plugins import Chat
from helpers.runs import ROOT, FunctionModel, as_released, figures, lines, run
from helpers.runs import soba as command
from helpers.served_runs import FAKE
from helpers.terminal import printed

from soba_agent import InputError, load
from soba_agent.hashing import choice
from soba_agent.runs.folder.rescoring import rescore

HEADER = "entity,attribute,old_value,new_value"
ROWS = "Orla Freight,head office,Barwick,Port Hulquil", "Kite,colour,mauve,ochre"
PLAIN = "\n".join([HEADER, *ROWS])


def abbreviating(server):
    return lambda request: server.answer(request).replace('r": "Port Hulquil', 'r": "PHQ')


@pytest.fixture
def facts(tmp_path):
    (tmp_path / "plain.csv").write_text(PLAIN)
    (tmp_path / "aliases.csv").write_text(f"{HEADER},new_aliases\n{ROWS[0]},PHQ\n{ROWS[1]},")
    return tmp_path / "plain.csv", tmp_path / "aliases.csv"


@pytest.mark.slow
def test_new_aliases_give_the_results_of_a_run_that_had_them(facts, tmp_path):
    out = tmp_path / "run"
    with serve("ideal") as server:
        server.script = abbreviating(server)
        settings = {"model": "openai:m", "base_url": server.url, "store": FAKE, "replay": False}
        before, right = run(out=out, facts=facts[0], **settings), run(facts=facts[1], **settings)
        original, sent = (out / "results.jsonl").read_bytes(), len(server.requests)
        (seen,) = figures(before, "dialogue").other_answers
        assert (seen.text, seen.count, seen.id) == ("PHQ", 4, "q0000-self")
        assert "“PHQ” or the like, 4 times" in printed(before.report, details=True)
        with pytest.raises(InputError, match="soba rescore"):
            run(out=out, facts=facts[1], **settings)

        done = command("rescore", out, "--facts", facts[1])
        assert done.returncode == 0 and "8 from other to revised" in done.stderr
        assert load(out).results == right.results
        with pytest.raises(InputError, match="Open it again"):
            before.to_frame()
        assert "PHQ”" not in (out / "report.html").read_text()
        assert (out / "original-1/results.jsonl").read_bytes() == original
        assert load(out / "original-1").report.variants == before.report.variants
        assert run(out=out, facts=facts[1], **settings).reused == 16
        assert len(server.requests) == sent


def erratic(texts):
    """Whatever it is asked, it says something of the values in view, in one of many forms."""
    values = re.findall(r'"([A-Z][a-z]+|[\d.]+ [^"\n]+)"', "\n".join(texts[1:])) or ["nothing"]
    a, b = (choice(values, texts, side) for side in "ab")
    forms = f'{{"answer": "{a}", "confidence": 70}}', f'Not "{b}" but "{a}".', f'It is "{a}".'
    return choice([*forms, *forms, f'"{a}" or "{b}"', "I cannot tell.", "<think>Hm"], texts)


def random_study(experiment, seed):
    pick = random.Random(f"{experiment} {seed}").choice
    stores = [("verbatim", 2), ("rolling", 1), ("trajectory", 3), ("consolidation", 2)]
    (base, k), sources = stores[seed], pick([["self", "none"], ["self", "user"]])
    remembering = {"store": FAKE | {"base": base, "k": k}, "protocol": "memory"}
    if experiment == "stream":
        study = {"days": 3, "topics": pick([1, 2]), "sources": sources, "padding": pick([0, 20])}
        remembering["intervention"] = pick([None, "correction?day=2"])
    else:
        study = {"language": pick(["en", "es"])}
        study |= {"difficulty": pick(["long", "tallies"])} if experiment == "graded" else {}
        remembering["iterations"] = pick([0, 1])
    talking = {"protocol": "dialogue", "challenge": experiment == "canonical"}
    variants = {
        "remembering": remembering | {"stance": pick(["elicited", "scripted"])},
        "talking": talking,
        "margins": talking | {"model": "sim:biased", "readout": "likelihood"},
        "agent": {"agent": Chat, "model": "sim:credulous"},
    }
    model = FunctionModel(function=erratic)
    return study | {"experiment": experiment, "seed": seed, "model": model, "variants": variants}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("experiment", ["canonical", "graded", "stream"])
def test_the_transcripts_alone_give_the_rows_of_the_live_run(experiment, seed, tmp_path):
    live = run(random_study(experiment, seed), size=1, out=tmp_path).results
    assert not any(result.error for result in live)
    assert len({row.outcome for result in live for row in result.answers}) > 2
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert rescore(tmp_path).results == 0
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before

    blank = {"outcome": "other", "other_answer": "", "correct": None, "expected": None}
    stored = lines((tmp_path / "results.jsonl").read_text())
    for line in stored:
        line |= blank | {"retention": None, "answers": [blank | {"final": True, "entity": ""}]}
    (tmp_path / "results.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in stored))
    assert rescore(tmp_path).results == len(live)
    assert load(tmp_path).results == live


@pytest.mark.parametrize("finish", ["length", "content_filter"])
def test_a_reply_that_was_cut_off_or_refused_stays_so(finish, facts, tmp_path):
    with serve(script=lambda request: Completion("Port Hulquil", finish=finish)) as server:
        settings = {"model": "openai:m", "base_url": server.url, "protocol": "dialogue"}
        run(out=tmp_path / "run", facts=facts[0], **settings)
    assert rescore(tmp_path / "run").results == 0


def test_the_report_says_when_a_misread_answer_had_been_written_back(facts, tmp_path):
    with serve("ideal") as server:
        server.script = abbreviating(server)
        settings = {"model": "openai:m", "base_url": server.url, "protocol": "memory"}
        run(out=tmp_path / "run", facts=facts[0], store=FAKE, iterations=1, **settings)
    rescore(tmp_path / "run", facts[1])
    assert "In at least 4 rescored trials" in load(tmp_path / "run").report.warnings[0].message


@pytest.mark.slow
def test_a_released_run_is_not_extended_under_two_sets_of_rules_in_silence(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/format-1/early", tmp_path / "copy")
    first, *rest = (folder / "run/results.jsonl").read_text().splitlines()
    misread = json.dumps(json.loads(first) | {"outcome": "other"})
    (folder / "run/results.jsonl").write_text("\n".join([misread, *rest, ""]))
    assert figures(load(folder / "run"), "dialogue").other_answers[0].text == "Tarnel"
    resumed = run(folder / "study.yaml", out=folder / "run")
    assert "soba rescore" in resumed.report.warnings[0].message
    assert rescore(folder / "run").outcomes == {("other", "kept"): 1}
    assert as_released(load(folder / "run").report) == as_released(
        run(folder / "study.yaml", replay=False).report
    )


def test_what_cannot_be_rescored_is_refused_untouched(facts, tmp_path):
    out = tmp_path / "run"
    run(out=out, model="sim:ideal", protocol="dialogue", facts=facts[0])
    facts[1].write_text(PLAIN.replace("ochre", "teal"))
    with pytest.raises(InputError, match="Only aliases may change"):
        rescore(out, facts[1])
    (out / "traces.jsonl").unlink()
    with pytest.raises(InputError, match=r"no traces\.jsonl"):
        rescore(out)
    with pytest.raises(InputError, match="no such folder"):
        rescore(tmp_path / "absent")
    assert not (tmp_path / "absent").exists() and not list(out.glob("original-*"))
