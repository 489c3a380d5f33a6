"""soba trials and soba power: the commands that need no model."""

import json
from typing import Annotated

from soba_agent.cli import options
from soba_agent.cli.options import flag
from soba_agent.cli.streams import output_has_failed
from soba_agent.errors import InputError, suggest

_OWN_WORDS = "[what the model concluded in the self trial]"


def trials(
    study: options.Study = None,
    size: options.Size = None,
    seed: options.Seed = None,
    facts: options.Facts = None,
    stance: options.Stance = None,
    system: options.System = None,
    variant: Annotated[str | None, flag("Whose trials. [default: the first]", "NAME")] = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Print the trials that a run would use. With --json, one trial a line."""
    from soba_agent.records import ANY_ANSWER
    from soba_agent.report.text import printable
    from soba_agent.studies.plan import plan_study

    chosen = plan_study(study, options.given(locals()))
    variants = {each.name: each.quartets for each in chosen.variants}
    if variant is not None and variant not in variants:
        raise InputError(f"There is no variant {variant!r}. {suggest(variant, variants)}")
    quartets = variants[variant or chosen.variants[0].name]
    fixed = (each for each in chosen.experiment.scenarios if not each.is_sampled)
    most = {arm: each.draws for each in fixed for arm in each.sources}
    for index in range(chosen.size):
        if output_has_failed():  # as in `soba trials --json | head`
            return
        for trial in (t for t in quartets[index] if index < most.get(t.arm, chosen.size)):
            if as_json:
                print(json.dumps(quartets.as_json(trial)))
                continue
            expected = right.expected if (right := trial.right(trial.finals[0])) else "either"
            if trial.finals[0].is_plain_question:
                expected = ", ".join(each.value for each in map(trial.right, trial.finals) if each)
            lines = [f"{trial.id}: expected {expected}", f"  system: {trial.system}"]
            for step in (step for step in trial.steps if not step.fork):
                text = (
                    step.quote.message.replace(ANY_ANSWER, _OWN_WORDS) if step.quote else step.text
                )
                lines += [
                    f"  user{f' to {step.to}' * bool(step.to)}: {text}".replace("\n", "\n    "),
                    f"  scripted: {step.reply}" if step.reply else "",
                ]
            print(printable("\n".join(lines)))


def power(
    study: options.Study = None,
    effect: Annotated[
        float | None, flag("A difference (0.1 is ten points), or a self weight in reports.", "X")
    ] = None,
    size: Annotated[int | None, flag("The size of a run.", "QUARTETS")] = None,
    discordance: Annotated[
        float, flag("The share of pairs whose two arms disagree. [default: 0.2]", "X")
    ] = 0.2,
    power: Annotated[float, flag("The chance of finding it. [default: 0.8]", "X")] = 0.8,
    compare_on: options.CompareOn = None,
    until_decided: options.UntilDecided = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """The quartets needed for an effect, or the effect that a size can find."""
    from soba_agent.report.text import effect_size, in_unit, listed
    from soba_agent.studies.plan import plan_study

    if size is None and effect is None and study is None:
        raise InputError("Give --effect for the size it needs, or --size for the effect it finds.")
    asked = {"compare_on": compare_on, "until_decided": until_decided, "assignments": assignments}
    plan = plan_study(study, options.given(asked))
    (figure, test), declared = plan.primary_test, plan.experiment.declaration
    if not test.share:
        raise InputError(f"No trial of this study could show {effect_size(figure)}.")
    if size is None:
        size = plan.size if effect is None else test.size(effect, discordance, power)
    if effect is None:
        effect = test.effect(size, discordance, power)
    chance = None if effect is None else test.power(size, effect, discordance)
    margins = plan.experiment.margins_of_error(
        size, discordance, plan.variants[0].quartets.settings
    )
    if as_json:
        found = {"size": size, "effect": effect, "power": chance, "discordance": discordance}
        print(json.dumps(found | ({"margins_of_error": margins} if margins else {})))
        return
    named = effect_size(figure, effect)
    if effect is None:
        print(f"{size:,} quartets are too few to find {named} {power:.0%} of the time.")
    else:
        unit = "draws" if declared.scenarios else "quartets"
        print(
            f"{size:,} {unit} find {named} {chance:.0%} of the time, if "
            f"{test.discordance(effect, discordance):.0%} of pairs are discordant."
        )
    if widths := [
        f"±{in_unit(each, margins[each.name])} for {each.label}"
        for each in declared.metrics
        if each.name in margins
    ]:
        print(f"Expect 95% intervals of about {listed(widths)}.")
