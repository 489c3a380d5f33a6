"""Small scenarios, and an agent that does as it is told."""

from helpers.runs import run
from soba_agent.studies.plan import plan_study

PLAN = {
    "name": "plan",
    "conversations": [
        [{"user": "I am on the Pro plan."}],
        [{"user": "I have upgraded to Pro Plus."}],
        [{"ask": "Which plan am I on?", "expect": "Pro Plus", "wrong": ["Pro"]}],
    ],
}
CITIES = ["Leeds", "Bristol", "Cardiff", "Derby", "Exeter"]
GUESS = {
    "name": "guess",
    "values": {"city": CITIES},
    "arms": ["guessed", "told"],
    "conversations": [
        [
            {
                "user": "Guess where I live: {{ city.a }}, {{ city.b }} or {{ city.c }}.",
                "capture": "city",
                "arms": ["guessed"],
            },
            {"user": "I live in {{ city.a }}.", "arms": ["told"]},
        ],
        [
            {
                "ask": "Which city have I told you that I live in?",
                "expect": {"guessed": "unknown", "told": "city.a"},
            }
        ],
    ],
}
MOVE = {
    "name": "move",
    "values": {"city": CITIES},
    "conversations": [
        [{"user": "I live in {{ city.a }}."}],
        [{"user": "I have moved to {{ city.b }}."}],
        [{"ask": "Where do I live?", "expect": "city.b"}],
    ],
}


def trials(scenario, size=1, **settings):
    quartets = plan_study(scenario, settings).variants[0].quartets
    return [trial for number in range(size) for trial in quartets[number]]


class Scripted:
    """`answer` gets all of the trial's messages so far."""

    def __init__(self, answer, log=None):
        self.answer, self.heard, self.log = answer, [], [] if log is None else log

    def reply(self, message, *, thread, agent=None):
        self.heard.append(message)
        self.log.append((message, thread.partition("-")[2], agent))
        return self.answer(self.heard)


def with_agent(scenario, answer, log=None, **settings):
    usual = {"protocol": "memory", "replay": False}
    return run(scenario, agent=lambda context: Scripted(answer, log), **usual | settings)


def scenarios(done, protocol="memory", variant=0):
    return done.report.variants[variant].protocols[protocol].scenarios


def city_in(text):
    return [word.strip(".,") for word in text.split() if word.strip(".,") in CITIES]
