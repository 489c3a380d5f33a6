"""The frozen records that pass between the parts."""

from soba_agent.records.base import (
    CHARACTERS_PER_TOKEN,
    MAX_TOPICS,
    RIGHT_OUTCOME,
    SOURCES,
    Attribution,
    Branch,
    Control,
    Diagnosis,
    EvidenceSchedule,
    Expected,
    Input,
    Language,
    Level,
    Outcome,
    ProtocolName,
    Purpose,
    Readout,
    Record,
    Source,
    Stance,
    UptakeRule,
    Weights,
    is_right,
)
from soba_agent.records.calls import DISCARDED, Call, Message, Price, Reply, Usage, total
from soba_agent.records.design import (
    DEFAULT_EXPERIMENT,
    PARAPHRASE,
    RATIONAL,
    Declaration,
    Design,
    Estimate,
    Factor,
    Figure,
    Variant,
)
from soba_agent.records.results import (
    Answer,
    DayAnswer,
    NamedAnswer,
    Recalled,
    Result,
    ResultKey,
    Retention,
    Round,
    Step,
    TopicResult,
    Trace,
    TracedResult,
)
from soba_agent.records.trials import Fact, ProvenanceMarks, Question, Trial, Turn
