"""run.json: what a run set out to do, and all that identifies it."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from soba_agent.errors import InputError
from soba_agent.records import Declaration, Design, Fact, PluginCheck, Record
from soba_agent.runs.folder.foreign_lines import FORMAT, Stamps

FORMATS = range(1, FORMAT + 1)  # that can be read
OWN_SYSTEM = "own_system"  # the user's prompt, in the one entry that every identity has: `wording`


def read_stored(path: Path) -> Any:
    """The data in the manifest of a run or a search."""
    try:
        data = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}.") from None
    if isinstance(data, dict) and data.get("format") not in (*FORMATS, None):
        raise InputError(f"{path} has the later format {data['format']}. Upgrade soba-agent.")
    return data


class Manifest(Record):
    """run.json"""

    format: int = FORMAT
    design: Design
    declaration: Declaration  # so that a report needs no outside experiment's code
    study: dict[str, Any]  # as it was last given, without keys
    command: dict[str, Any] | None = None  # its arguments. Empty: Python objects; None: unknown
    identity: dict[str, dict[str, Any]]  # by variant: wording, prompts, model and the rest
    facts: tuple[Fact, ...] | None  # the user's own; invented ones follow from suite and seed
    versions: dict[str, str]
    stamps: Stamps = Field(default_factory=dict)
    scoring: int  # the oldest version of the rules that read any of the replies
    replays_summaries: bool = True  # by default. A folder keeps to one way of diagnosing
    misread: int = 0  # results that today's rules would change, as counted when last resumed
    tainted: int = 0  # rescored trials in which the model had been shown the misreading
    # By variant, and never stored: the digest by which release 39a2e9d knew its agent file.
    agent_files: dict[str, str] = Field(default_factory=dict, exclude=True)

    def as_text(self) -> str:
        return self.model_dump_json(indent=1) + "\n"

    def gated(self, baseline: Path, folder: Path) -> Self:
        """For a run in this folder. The two may then be moved together."""
        seen = {"baseline": os.path.relpath(baseline.resolve(), folder.resolve())}
        return self.model_copy(update={"design": self.design.model_copy(update=seen)})

    def with_checks(self, checks: Mapping[str, PluginCheck | None]) -> Self:
        """By variant."""
        variants = tuple(
            variant.model_copy(update={"check": checks.get(variant.name, variant.check)})
            for variant in self.design.variants
        )
        return self.model_copy(
            update={"design": self.design.model_copy(update={"variants": variants})}
        )

    @property
    def reported_design(self) -> Design:
        """The design, with what a report must say about how the replies were read."""
        cautions = [
            self.misread
            and f"{self.misread:,} results were read by an earlier release's rules, and today's "
            "read them differently. Run `soba rescore` on the folder to read them all alike.",
            self.tainted
            and f"In at least {self.tainted:,} rescored trials a misread answer, or the "
            "model's reasoning, had been shown to the model again. Only a fresh run corrects the "
            "turns after that.",
        ]
        said = (*self.design.cautions, *(caution for caution in cautions if caution))
        max_size = len(self.facts) // self.design.subjects if self.facts else None
        return self.design.model_copy(update={"cautions": said, "max_size": max_size})
