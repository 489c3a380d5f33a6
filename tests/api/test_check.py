import pytest
from helpers.model_server import error
from helpers.plugins import Chat, Notes, served

from soba_agent import InputError, check, from_function


def failures(**settings):
    found = check(**settings)
    failed = [finding.message for finding in found.findings if finding.status == "failed"]
    assert found.passed == bool(found) == (not failed)
    return failed


def test_a_sound_store_passes_without_a_model():
    found = check(store=lambda context: Notes())
    assert found and "skip the document branch" in str(found)


def test_a_shared_store_leaks_at_the_same_time_and_later():
    shared = Notes()
    beside, later = failures(store=lambda context: shared)
    assert "leaks between trials" in beside and "at the same time" in beside
    assert "leaks between trials" in later and "a later one" in later


def test_a_store_that_is_only_wiped_for_each_trial_leaks_at_the_same_time():
    shared = []
    (found,) = failures(store=lambda context: shared.clear() or Notes(shared))
    assert "leaks" in found and "at the same time" in found


def test_a_store_that_is_handed_on_leaks_later():
    pool = []

    class Pooled(Notes):
        def __enter__(self):
            return self

        def __exit__(self, *_):
            pool.extend(self.notes)

    (found,) = failures(store=lambda context: Pooled(list(pool)))
    assert "leaks" in found and "a later one" in found


def test_a_store_that_stores_nothing_is_not_praised_for_not_leaking():
    class Sieve(Notes):
        def write(self, messages):
            return []

    found = str(check(store=lambda context: Sieve()))
    assert "stored nothing" in found and "recalled no note" in found and "apart" not in found


@pytest.mark.parametrize(
    ("copied", "cause"), [(lambda notes: notes, "shares notes"), (lambda notes: [], "lacks")]
)
def test_a_false_copy_fails(copied, cause):
    class Copying(Notes):
        def copy(self):
            return Notes(copied(self.notes))

    (found,) = failures(store=lambda context: Copying())
    assert cause in found


def test_an_exception_fails_with_its_place():
    class Broken(Notes):
        def recall(self, query, k):
            return 1 / 0

    (found,) = failures(store=lambda context: Broken())
    assert "ZeroDivisionError" in found and "return 1 / 0" in found


def test_an_agent_with_a_shared_history_leaks():
    assert not failures(agent=Chat, model="sim:ideal")
    shared = []
    found = failures(agent=lambda context: Chat(context, shared), model="sim:ideal")
    assert len(found) == 2 and all("leaks between trials" in each for each in found)


def test_an_agent_without_long_term_memory_passes_only_for_the_dialogue():
    settings = {"agent": lambda c: from_function(c.model.invoke, system=None), "model": "sim:ideal"}
    (found,) = failures(**settings)
    assert "new thread" in found and "--protocol dialogue" in found
    assert not failures(**settings, protocol="dialogue")


@pytest.mark.parametrize("status", [400, 401])
def test_a_failed_call_is_named_as_the_cause(status):
    with served(lambda request: error(request, status, "Go away.")) as (_, model):
        (found,) = failures(agent=Chat, **model)
    assert "Go away" in found


def test_a_check_of_nothing_is_refused():
    with pytest.raises(InputError, match="Nothing to check"):
        check(model="sim:ideal")


def test_the_memories_of_a_stream_study_can_be_checked():
    checked = check("stream-memories", model="sim:ideal")
    assert checked.passed, str(checked)
    assert len({finding.variant for finding in checked.findings}) == 4


def test_an_agent_can_be_checked_with_a_simulated_reader_of_streams():
    assert check("stream", agent=Chat, model="sim:ideal")
