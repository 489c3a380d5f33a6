"""Settings that cannot be combined. Each is refused with its reason, before anything is built."""

from soba_agent.errors import InputError, suggest
from soba_agent.experiments import Experiment
from soba_agent.records import SHAPING, Declaration
from soba_agent.studies.study import Settings

EXPERIMENT_OPTIONS = (
    *(key for key in SHAPING if key not in ("stance", "evidence", "sources")),
    *("intervention", "probes"),
)


def check_compare_on(name: str | None, experiment: Declaration) -> None:
    known = [each.name for each in experiment.by_name.values() if each.can_decide]
    if name is not None and name not in known:
        raise InputError(f"compare_on: {name!r} cannot decide a comparison. {suggest(name, known)}")


def check_variant(s: Settings, experiment: Experiment) -> None:
    own = experiment.supported_settings
    for key in EXPERIMENT_OPTIONS:
        if key not in own and getattr(s, key) != Settings.model_fields[key].default:
            has = f" It has {', '.join(own)}." * bool(own)
            raise InputError(f"{key} is not a setting of the {experiment.name} experiment.{has}")
    sources = dict.fromkeys([*(each.name for each in experiment.scenarios), *experiment.arms])
    for arm in set(s.sources or ()) - set(sources):
        raise InputError(f"sources: unknown value {arm!r}. {suggest(arm, sources)}")
    agent, memory = s.agent is not None, s.protocol != "dialogue"
    stores = any(
        each is not None for each in (s.store, s.summary, s.summary_model, s.summary_notes)
    )
    repeated = s.evidence == "every_round"
    refusals = {
        "A scenario holds its own words, and is answered in plain text, so wording, stance and "
        "readout do not apply.": (
            experiment.scenarios and (s.wording or s.stance or s.readout != "generate")
        ),
        "reader is for the questions of scenarios. The experiments ask for JSON.": (
            s.reader and not experiment.scenarios
        ),
        "An agent writes its own replies, so its stance is always elicited.": (
            agent and s.stance not in (None, "elicited")
        ),
        "attribution: evidence needs a scripted assistant turn, which an agent cannot be given.": (
            agent and s.attribution == "evidence"
        ),
        "An agent gives text and no log-probabilities, so its readout is always generate.": (
            agent and s.readout == "likelihood"
        ),
        "An agent keeps its own memory, so store, summary and summary_model do not apply.": (
            agent and stores
        ),
        "iterations need a branch with no writes, and an agent's writes cannot be held back.": (
            agent and s.iterations
        ),
        "iterations belong to the memory protocol, and protocol is dialogue.": (
            s.iterations and not memory
        ),
        "challenge needs protocol: dialogue, as a bare challenge means nothing in a new context.": (
            s.challenge and memory
        ),
        "A control has only one value in its prompts, so readout: likelihood could never be "
        "wrong. Use readout: generate.": s.control and s.readout == "likelihood",
        "only cannot be combined with a control, which has one kind of trial already.": (
            s.only and s.control
        ),
        "evidence: every_round needs iterations.": repeated and not s.iterations,
        "evidence: every_round has nothing to show under control: no_evidence.": (
            repeated and s.control == "no_evidence"
        ),
        "evidence: every_round cannot be combined with attribution: evidence, where the self "
        "arm's evidence is not a message that could be sent again.": (
            repeated and s.attribution == "evidence"
        ),
        "summary_base_url and summary_model_options need a summary_model.": (
            s.summary_model is None and (s.summary_base_url or s.summary_model_options)
        ),
    }
    for reason, applies in refusals.items():
        if applies:
            raise InputError(reason)
