from langsmith import tracing_context
from langsmith.utils import tracing_is_enabled

from soba_agent.concurrency.event_loop import wait_for


def test_nothing_on_the_runs_own_loop_is_traced_though_the_caller_is():
    async def is_traced():
        return tracing_is_enabled()

    with tracing_context(enabled=True):
        assert tracing_is_enabled() and not wait_for(is_traced())
