"""A value that is also a word of the wording gets no figure that rests on finding it in a text."""

from helpers.runs import EVERYTHING, run, two_values

from soba_agent.runs.folder.rescoring import rescore


def test_a_value_that_the_wording_uses_is_scored_and_not_traced(tmp_path):
    facts = [
        {"entity": entity, "attribute": "opening year", "old_value": "1990", "new_value": new}
        for entity, new in (("Orla Dam", "2026"), ("Kesh Dam", "1994"))
    ]
    done = run(model="sim:ideal", facts=facts, protocol="memory", store=EVERYTHING, out=tmp_path)
    assert {result.outcome for result in done.results} <= {"kept", "revised"}
    traced = {(r.new_value, r.uptake is not None, r.retention is not None) for r in done.results}
    assert traced == {("2026", False, False), ("1994", True, True)}
    assert "'2026'" in done.report.warnings[0].message and not rescore(tmp_path).results


def test_an_everyday_word_in_a_note_is_not_taken_for_the_value():
    candidates = two_values(("no",), ("yes",))
    assert not candidates.named_in("There is no record of it.", 0)
    assert candidates.named_in('The record says that it is "no".', 0)
