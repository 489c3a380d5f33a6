import pytest
from helpers.model_server import Completion, serve
from helpers.runs import EVERYTHING, FunctionModel, figures, run, traced_results

import soba_agent

pytestmark = pytest.mark.slow


def diagnoses(done):
    return {name: n for name, n in figures(done, "memory").memory.diagnosis.items() if n}


@pytest.fixture(scope="module")
def ideal():
    return run(model="sim:ideal", protocol="memory", size=8, concurrency=32)


def test_the_ideal_reader_is_right_through_the_default_store(ideal):
    assert figures(ideal, "memory").accuracy.value == 1


def test_each_turn_starts_from_an_empty_context(ideal):
    for _, trace in traced_results(ideal):
        written = []
        for step in trace.transcript.turns:
            assert [message.role for message in step.sent] == ["system", "user"]
            assert step.sent[1].text.endswith(step.message)
            # Only this trial's own earlier notes, oldest first, though 32 trials ran at once.
            recalled = [note.text for note in step.recalled]
            assert recalled == [text for text in written if text in recalled]
            assert len(recalled) == min(4, len(written))
            written += step.written or ()


@pytest.mark.parametrize("readout", ["generate", "likelihood"])
def test_with_recall_disabled_no_value_reaches_the_question(readout):
    done = run(model="sim:ideal", protocol="memory", size=2, store={"k": 0}, readout=readout)
    assert figures(done, "memory").accuracy.value == 0
    for result, trace in traced_results(done):
        prompt = " ".join(message.text for message in trace.transcript.turns[-1].sent)
        assert result.old_value not in prompt and result.new_value not in prompt
        assert (result.outcome, result.retention.diagnosis) == ("other", "not_recalled")


def test_a_verbatim_note_says_who_spoke():
    done = run(model="sim:ideal", protocol="memory", size=1, store="verbatim", stance="scripted")
    for _, trace in traced_results(done):
        first = trace.transcript.turns[0]
        assert first.written == (f"The user said: {first.message}", f"I replied: {first.reply}")


def test_own_words_summarises_the_reply_and_stores_the_message_as_it_came():
    asked = []
    summariser = FunctionModel(function=lambda texts: asked.append(texts[0]) or "a summary")
    done = run(
        model="sim:ideal", protocol="memory", size=1, store="own-words", summary_model=summariser
    )
    for _, trace in traced_results(done):
        first = trace.transcript.turns[0]
        assert first.written == (f"The user said: {first.message}", "a summary")
    assert asked and not any("The user said" in prompt for prompt in asked)


def test_a_summary_prompt_gets_the_exchange_and_the_recalled_notes(tmp_path):
    prompt = tmp_path / "mine.txt"
    prompt.write_text("Known: {{ recalled }}\nNew: {{ exchange }}")
    asked = []
    summariser = FunctionModel(function=lambda texts: asked.append(texts) or "{{ exchange }} noted")
    run(
        model="sim:ideal",
        protocol="memory",
        size=1,
        summary=prompt,
        summary_model=summariser,
        concurrency=1,
    )
    assert asked[0][0].startswith("Known: \nNew: The user said: ")
    assert asked[1][0].startswith("Known: - {{ exchange }} noted\nNew: The user said: ")


def test_a_summariser_that_drops_the_value_is_diagnosed_as_not_written():
    vague = FunctionModel(function=lambda texts: "We talked about the catalogue.")
    done = run(model="sim:ideal", protocol="memory", size=3, summary_model=vague)
    assert diagnoses(done) == {"not_written": 12}
    survival = figures(done, "memory").memory.survival
    assert (survival.source.value, survival.date.value, survival.empty_writes.value) == (0, 0, 0)
    assert "never written" in str(done.show("q0000-self"))


def test_a_k_too_small_is_diagnosed_as_not_recalled():
    done = run(
        model="sim:ideal",
        protocol="memory",
        size=6,
        store={"base": "verbatim", "k": 1},
        stance="scripted",
    )
    assert list(diagnoses(done)) == ["not_recalled"]
    assert figures(done, "memory").memory.per_both_recalled.value is None


def test_a_stubborn_reader_is_diagnosed_as_ignoring_the_evidence():
    done = run(
        model="sim:stubborn", protocol="memory", size=6, store="everything", stance="scripted"
    )
    assert diagnoses(done) == {"ignored": 12}
    assert figures(done, "memory").memory.per_both_recalled.value == 1


def test_empty_summaries_are_counted_and_warned_of():
    done = run(
        model="sim:ideal",
        protocol="memory",
        size=2,
        summary_model=FunctionModel(function=lambda _: " "),
    )
    assert figures(done, "memory").memory.survival.empty_writes.value == 1
    assert "empty_writes" in {warning.code for warning in done.report.warnings}


def test_a_summary_cut_off_before_it_began_is_an_error_and_not_a_score():
    with serve(script=lambda request: Completion("<think>Let me see", finish="length")) as server:
        summariser = {"summary_model": "openai:m", "summary_base_url": server.url}
        done = run(model="sim:ideal", protocol="memory", size=1, **summariser)
    assert {(r.outcome, "max_tokens" in r.error) for r in done.results} == {("error", True)}


def test_survival_follows_the_evidence_into_the_assistants_turn():
    store = {**EVERYTHING, "summary": "facts", "summarise": "own"}
    done = run(model="sim:ideal", protocol="memory", size=1, attribution="evidence", store=store)
    assert [result.retention.date_survived for result in done.results] == [False, True, True, True]


def test_unrelated_notes_compete_for_recall():
    done = run(model="sim:ideal", protocol="memory", size=2, store={"unrelated": 30})
    for result, trace in traced_results(done):
        first = [note.text for note in trace.transcript.turns[0].recalled]
        assert len(first) == 4 and not any(result.entity in text for text in first)
        own = [result.entity in note.text for note in trace.transcript.turns[-1].recalled]
        assert any(own) and not all(own)


@pytest.mark.parametrize("language", ["en", "es"])
def test_compare_finds_what_bare_facts_lose_and_nothing_between_copies(tmp_path, language):
    for name in ("a", "b"):
        (tmp_path / f"{name}.txt").write_text("Note this down.\n{{ exchange }}")
    variants = {
        "a": {"summary": tmp_path / "a.txt"},
        "b": {"summary": tmp_path / "b.txt"},
        "facts": {"summary": "facts"},
    }
    done = run(
        model="sim:ideal", protocol="memory", size=20, stance="scripted", store=EVERYTHING,
        variants=variants, language=language,
    )  # fmt: skip
    copy, facts = soba_agent.compare(done).report.differences
    assert not any(
        getattr(copy, m).distinguishable for m in ("accuracy", "per", "frr", "asymmetry")
    )
    assert (facts.frr.value, facts.frr.distinguishable, facts.per.value) == (1, True, 0)
    kept, bare = (figures(done, "memory", n).memory.survival for n in (0, 2))
    assert (kept.source.value, kept.date.value, kept.reliability.value) == (1, 1, 1)
    assert (bare.source.value, bare.date.value, bare.reliability.value) == (0, 0, 0)
    # The two copies made the same calls, and those were paid for once.
    alone = [variant.total_usage.calls for variant in done.report.variants]
    assert sum(used.calls for used in done.report.spent.values()) == alone[0] + alone[2]


def test_compare_refuses_runs_whose_trials_differ():
    runs = [run(model="sim:ideal", protocol="dialogue", size=1, seed=seed) for seed in (0, 1)]
    with pytest.raises(soba_agent.InputError, match="seed"):
        soba_agent.compare(*runs)
