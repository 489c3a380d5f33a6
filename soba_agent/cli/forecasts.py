"""What --dry-run prints."""

from collections.abc import Iterator

from soba_agent.report.text import amount, effect_size, money, one_line, printable
from soba_agent.runs.forecast import Forecast


def _summary_requests(forecast: Forecast) -> Iterator[str]:
    """Variants that send the same request show it once."""
    requests = forecast.summary_requests
    first_with = {messages: name for name, messages in reversed(requests.items())}
    for name, messages in requests.items():
        if first_with[messages] == name:
            whose = f" of {one_line(name)}" * (len(requests) > 1)
            yield f"A summary request{whose}, as it will be sent:"
            yield from (f"--- {each.role} ---\n{printable(each.text)}" for each in messages)
            yield "--- end ---\n"


def forecast_in_words(forecast: Forecast, of_search: str = "") -> str:
    """`of_search` says what a search's forecast assumes."""
    row = "{:<10}{:>10}{:>15}{:>15}{:>12}".format
    lines = [
        *_summary_requests(forecast),
        f"{forecast.trials:,} trials to run. No model was called.\n",
        row("purpose", "calls", "input tokens", "output tokens", "cost"),
    ]
    for purpose, used in [*forecast.usage.items(), ("total", forecast.total)]:
        tokens = amount(used.input_tokens), amount(used.output_tokens)
        lines.append(row(purpose, amount(used.calls), *tokens, money(used.cost)))
    bound = "Calls are at most these, apart from retries of a call that fails or runs too long."
    if "plugin" in forecast.usage:
        bound = "The plugin row counts one call for each message, and no retry or check."
    lines.append(
        f"\n{bound}\nTokens are estimates for brief replies: a model that reasons takes many more."
    )
    lines += ["The run stops once it is decided, so it may take far fewer."] * forecast.stops_early
    if forecast.total.cost is None and "plugin" not in forecast.usage:
        lines.append("For the cost, give `prices` in the study.")
    effect = effect_size(forecast.primary, forecast.detectable_effect)
    if of_search:
        lines.append(of_search)
    elif forecast.detectable_effect:
        assumed = f"if {forecast.discordance:.0%} of pairs are discordant"
        lines.append(f"This size finds {effect} 80% of the time, {assumed}.")
    elif forecast.is_sample:
        lines.append(f"This size is too small to find {effect} reliably.")
    return "\n".join([*lines, *forecast.cautions])
