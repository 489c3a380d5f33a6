from soba_agent.runs import progress


def test_the_time_left_is_not_told_from_the_first_trials_that_ran_side_by_side(monkeypatch, capsys):
    now = 0
    monkeypatch.setattr(progress, "time", type("Clock", (), {"monotonic": lambda: now}))
    with progress.progress_bar(total=68, done=4, at_once=16, shown=True) as advance:
        for seconds, trials in [(60, 4), (80, 12), (320, 48)]:
            now = seconds
            advance(trials)
    assert capsys.readouterr().err.splitlines() == [
        "8/68 trials, 0:01:00 so far",
        "20/68 trials, 0:04:00 left",
        "68/68 trials, took 0:05:20",
    ]
