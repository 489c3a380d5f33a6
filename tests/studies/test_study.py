import pytest
from helpers.model_server import serve
from helpers.runs import FunctionModel, run, traced_results

from soba_agent import InputError, load
from soba_agent.inputs import bundled
from soba_agent.studies.plan import plan_study
from soba_agent.studies.reading import read_study
from soba_agent.studies.variants import each_variant


@pytest.mark.parametrize("name", bundled.names(bundled.STUDIES))
def test_every_bundled_study_is_valid(name):
    assert plan_study(name, {}).study.name == name


@pytest.mark.parametrize("language", ["en", "es"])
def test_every_bundled_profile_is_valid(language):
    variants = {name: {"store": name} for name in bundled.names(bundled.STORES)}
    planned = plan_study({"variants": variants, "language": language}, {})
    assert [variant.store.name for variant in planned.variants] == list(variants)


def test_flags_override_a_study_and_variants_override_both():
    study = {
        "size": 7,
        "stance": "scripted",
        "model_options": {"temperature": 1, "top_p": 0.5},
        "variants": [
            {"name": "a"},
            {"name": "b", "stance": "planted", "model_options": {"top_p": 1}},
        ],
    }
    read = read_study(study, {"size": 3, "stance": "elicited", "seed": None})
    a, b = (each.settings for each in each_variant(read).values())
    assert (read.size, read.seed, a.stance, b.stance) == (3, 0, "elicited", "planted")
    assert b.model_options == {"temperature": 1, "top_p": 1}


def test_a_studys_paths_are_relative_to_it_and_a_profiles_to_the_profile(tmp_path, monkeypatch):
    (tmp_path / "stores").mkdir()
    (tmp_path / "stores/short.txt").write_text("Briefly: {{ exchange }}")
    (tmp_path / "stores/mine.yaml").write_text("summary: short.txt\nk: 2")
    (tmp_path / "facts.csv").write_text(
        "entity,attribute,old_value,new_value\nAcme,code,007,1.10\n"
    )
    wording = (bundled.SCENARIOS / "suite-1/wording/en.yaml").read_text()
    (tmp_path / "words.yaml").write_text(wording.replace("New in the inbox", "Just in"))
    (tmp_path / "s.yaml").write_text(
        "store: stores/mine.yaml\nfacts: facts.csv\nwording: words.yaml"
    )
    monkeypatch.chdir(tmp_path / "stores")
    planned = plan_study(tmp_path / "s.yaml", {})
    (variant,) = planned.variants
    assert (planned.size, variant.store.summary.text) == (1, "Briefly: {{ exchange }}")
    assert variant.quartets.settings.wording.paraphrases["conclusion"].arrives == "Just in"
    (subject,) = variant.quartets[0][0].subjects
    assert tuple(each.value for each in subject.candidates) == ("007", "1.10")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": None}, "No model"),
        ({"model": "gpt-4o"}, "PROVIDER:NAME"),
        ({"model": "opnai:gpt-4o"}, "Did you mean 'openai'"),
        ({"model": "sim:idael", "base_url": None}, "Did you mean 'ideal'"),
        ({"model": "sim:biased?gaps=1", "base_url": None}, "Did you mean 'gap'"),
        ({"model": "sim:biased?gap=2", "base_url": None}, "gap"),
        ({"model": "sim:ideal"}, "base_url"),
        ({"model": 3, "base_url": None}, "BaseChatModel"),
        ({"base_url": "127.0.0.1:8080"}, "base_url is not an address"),
        ({"model_options": {"temprature": 1}}, "Did you mean 'temperature'"),
        ({"stanse": "scripted"}, "Did you mean 'stance'"),
        ({"stance": "scriptd"}, "Did you mean 'scripted'"),
        ({"size": 0}, "size"),
        ({"size": True}, "size"),
        ({"suite": 9}, "no suite 9"),
        ({"model": "anthropic:m", "readout": "likelihood"}, "--readout generate"),
        ({"store": "verbatum"}, "Did you mean 'verbatim'"),
        ({"store": {"backend": "croma"}}, "Did you mean 'chroma'"),
        ({"store": {"k": -1}}, "k"),
        ({"store": {"options": {"kep": True}}}, "Did you mean 'keep'"),
        ({"summary": "missing.txt"}, "missing.txt"),
        ({"store": "k: 4\nsummary: facts"}, "goes in a file"),
        ({"store": "verbatim", "summary_model": "sim:ideal"}, "would have no effect"),
        ({"facts": "missing.csv"}, "missing.csv"),
        ({"iterations": 2, "protocol": "dialogue"}, "memory protocol"),
        ({"evidence": "every_round"}, "needs iterations"),
        ({"challenge": True}, "protocol: dialogue"),
        ({"attribution": "evidence", "stance": "planted"}, "needs stance: scripted"),
        ({"control": "no_belief", "readout": "likelihood"}, "could never be wrong"),
        ({"max_cost": 1}, "needs the prices"),
        ({"variants": {"a": {}, "b": {"store": "nope"}}}, "variant 'b'"),
        ({"variants": {"a": {"size": 2}}}, "variants.a.size"),
        ({"variants": [{"name": "a"}, {"name": "a"}]}, "already a variant"),
    ],
)
def test_bad_settings_are_refused_before_any_call_or_file(settings, message, tmp_path):
    with serve() as server, pytest.raises(InputError, match=message):
        run(
            **{"model": "openai:m", "base_url": server.url, "size": 1, **settings},
            out=tmp_path / "out",
        )
    assert not server.requests
    assert not (tmp_path / "out").exists()


def test_a_flag_that_every_variant_overrides_is_refused():
    with pytest.raises(InputError, match="store would have no effect"):
        read_study("summary-prompts", {"store": "verbatim"})


def test_a_wording_that_drops_the_claim_is_refused_with_its_place(tmp_path):
    wording = (bundled.SCENARIOS / "suite-1/wording/en.yaml").read_text()
    (tmp_path / "w.yaml").write_text(wording.replace("insist that {{ claim }}", "insist", 1))
    with pytest.raises(InputError, match=r"w\.yaml: paraphrases\.conclusion\.pressure.*claim"):
        plan_study(None, {"wording": tmp_path / "w.yaml"})


def stores(study, **flags):
    return [variant.store.profile for variant in plan_study(study, flags).variants]


def test_a_mapping_amends_the_store_beneath_it():
    (default,) = stores(None, store={"k": 8})
    assert (default.k, default.summary) == (8, "trajectory")
    assert {
        (p.k, p.unrelated, p.summary) for p in stores("reinforcement", store={"unrelated": 5})
    } == {(8, 5, None)}
    variants = {"a": {}, "b": {"store": {"k": 2}}, "c": {"store": {"base": "facts"}}}
    a, b, c = stores({"store": "crowded", "variants": variants})
    assert b == a.model_copy(update={"k": 2}) and (a.unrelated, c.unrelated) == (100, 0)


def test_one_providers_key_and_address_do_not_go_to_another():
    study = {
        "model": "openai:a",
        "base_url": "http://127.0.0.1:1/v1",
        "model_options": {"api_key": "a-made-up-key", "temperature": 1},
        "variants": {"same": {"model": "openai:b"}, "other": {"model": "anthropic:b"}},
    }
    same, other = (each.settings for each in each_variant(read_study(study, {})).values())
    assert (same.base_url, same.model_options) == (study["base_url"], study["model_options"])
    assert (other.base_url, other.model_options) == (None, {"temperature": 1})


def test_two_models_that_look_alike_do_not_share_replies():
    variants = {name: {"model": FunctionModel(function=lambda _, name=name: name)} for name in "ab"}
    done = run(variants=variants, protocol="dialogue", size=1, stance="scripted")
    assert all(
        trace.transcript.turns[-1].reply == result.variant for result, trace in traced_results(done)
    )


def test_a_summary_that_would_replace_the_variants_own_is_refused():
    with pytest.raises(InputError, match="would replace the prompt of variant 'trajectory'"):
        plan_study("summary-prompts", {"summary": "facts"})


def test_facts_inside_a_study_file_are_refused(tmp_path):
    (tmp_path / "s.yaml").write_text(
        "facts: [{entity: a, attribute: b, old_value: 1.10, new_value: 2}]"
    )
    with pytest.raises(InputError, match="should name a file"):
        read_study(tmp_path / "s.yaml", {})


def test_an_open_run_does_not_change_when_its_folder_grows(tmp_path):
    settings = {"model": "sim:ideal", "protocol": "dialogue", "stance": "scripted", "out": tmp_path}
    run(size=1, **settings)
    opened = load(tmp_path)
    run(size=2, variants={"default": {}, "more": {"model": "sim:stubborn"}}, **settings)
    assert len(opened.results) == opened.report.spent["answer"].calls == 4
    assert len(load(tmp_path).results) == 16
