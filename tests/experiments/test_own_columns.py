"""A user's own columns of a facts file, in the frames and the CSV of a run."""

import csv

import pytest
from helpers.runs import EVERYTHING, run

import soba_agent

HEADER = "entity,attribute,old_value,new_value,team,source\n"
# The first two share a value, so a stream takes them in another order than the file has.
VALUES = ("Tarnel,Quivo", "Quivo,Velmora", "Orlen,Brovia", "Dunmore,Kesh")
DEPOTS = ("Depot Aa", "Depot Bb", "Depot Cc", "Depot Dd")


@pytest.mark.parametrize(
    ("settings", "frames"),
    [
        ({"iterations": 1, "stance": "scripted"}, ["rounds"]),
        ({"experiment": "stream", "topics": 2, "days": 3, "sources": "self"}, []),
    ],
    ids=["canonical", "stream"],
)
def test_each_row_has_the_latest_labels_of_its_own_fact(settings, frames, tmp_path):
    facts, out = tmp_path / "facts.csv", tmp_path / "run"
    settings = {"model": "sim:ideal", "protocol": "memory", "store": EVERYTHING, **settings}

    def run_with(teams, **more):
        rows = zip(DEPOTS, VALUES, teams, strict=True)
        facts.write_text(HEADER + "".join(f"{d},site,{v},{t},wiki of {d}\n" for d, v, t in rows))
        return run(facts=facts, out=out, **settings, **more)

    first = run_with("abcd", size=1)
    resumed = run_with("zbcd")
    assert resumed.reused == first.ran and resumed.ran > 0
    teams, done = dict(zip(DEPOTS, "zbcd", strict=True)), soba_agent.load(out)
    for name in ("results", "answers", *frames, "turns", "notes"):
        done.to_csv(tmp_path / "rows.csv", name)
        saved = [*csv.DictReader((tmp_path / "rows.csv").read_text().splitlines(keepends=True))]
        for rows in (saved, done.to_frame(name).to_dict("records")):
            seen = set()
            for row in rows:
                text = row.get("entity") or row.get("message") or row["text"]
                for depot in (each for each in DEPOTS if each in text):
                    seen.add(depot)
                    assert (row["team"], row["fact_source"]) == (teams[depot], f"wiki of {depot}")
                assert row["source"] in ("self", "user", "document", "none")
            assert seen == {*DEPOTS}, name
