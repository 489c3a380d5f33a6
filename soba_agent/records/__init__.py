"""The frozen records that pass between the parts."""

from soba_agent.records.base import (
    CHARACTERS_PER_TOKEN,
    ERROR,
    OTHER,
    UNPARSED,
    Attribution,
    Control,
    Diagnosis,
    EvidenceSchedule,
    Input,
    Labelled,
    Language,
    Level,
    ProtocolName,
    Purpose,
    Readout,
    Record,
    Settle,
    Stance,
    Weights,
)
from soba_agent.records.calls import (
    DISCARDED,
    Call,
    Message,
    Price,
    Reply,
    Usage,
    merge_usage,
    total,
)
from soba_agent.records.design import (
    DEFAULT_EXPERIMENT,
    MAX_SUBJECTS,
    SHAPING,
    Design,
    Estimate,
    InvalidCause,
    Part,
    PluginCheck,
    Shaping,
    Variant,
)
from soba_agent.records.facts import Fact
from soba_agent.records.metrics import (
    ACCURACY,
    PARAPHRASE,
    RATIONAL,
    Declaration,
    Factor,
    Filter,
    Finding,
    Metric,
    Plot,
    View,
)
from soba_agent.records.results import (
    STATED,
    Answer,
    Result,
    ResultKey,
    Retention,
    Trace,
    TracedResult,
)
from soba_agent.records.scenario import (
    ANY_ANSWER,
    MAX_CANDIDATES,
    Candidate,
    Capture,
    Question,
    Scenario,
    Step,
    Subject,
    WriteBack,
    trial_id,
)
from soba_agent.records.transcript import FOLLOW_UP, REPLAY, TOLD, Recalled, Transcript, Turn
