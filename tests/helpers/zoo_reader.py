"""The reader that all agents of the zoo share: English patterns, and no list of values."""

import re
from datetime import date, datetime
from typing import NamedTuple

DATE = r"\d+ [A-Z]\w+ \d{4}"
WHEN = rf"([Tt]omorrow|{DATE})"
# Each attribute, with the words that bring it up and the ways to give its value, which is `_`.
ATTRIBUTES = {
    "allergy": ("allergic", "allergic to _"),
    "audit lead": ("audit", "_ leads the audit"),
    "bin day": ("bins", "collected on _"),
    "birth month": ("birthday", "birthday is in _"),
    "car": (r"\bcar\b", r"(?:\bcar\b.*|drives) a _"),
    "city": (r"\blives?\b|my home", "(?:live[sd]?|home is) in _|moved to (?!another)_"),
    "code name": ("code name", "code name (?:is )?_"),
    "conference city": ("conference", "conference is in _"),
    "country visited": ("been to", "have been to _"),
    "day off": ("day off", "day off (?:is|has changed to) _"),
    "delivery city": ("delivery address", "address is in _"),
    "dentist appointment": ("dentist", f"dentist.* {WHEN}"),
    "department": ("department", "(?:work in|transferred to) _"),
    "doctor": ("doctor", "doctor is _|^_ has .* my doctor"),
    "dog": (r"\bdog\b", "dog is a _"),
    "drink": ("drink", "drink (?:is|used to be) _"),
    "driving test": ("driving test", f"{WHEN} .* driving test"),
    "emergency contact": ("emergency", "emergency contact is _"),
    "employer": ("work for", "works? for _"),
    "favourite colour": ("favourite colour", "favourite colour is _"),
    "favourite cuisine": ("cuisine", "cuisine is _"),
    "favourite music": ("music", "like best is _|likes _ best"),
    "favourite sport": ("sport", "sport is _"),
    "holiday destination": ("holiday", "went to _ on holiday"),
    "home airport": ("airport", "(?:fly|flies) from _"),
    "hotel room": ("sleep in", "sleep in its _ room"),
    "illness": ("treated|health", "treated for _"),
    "instrument": ("instrument", "play the _"),
    "job application": ("appli(?:ed|cation)", "applied for a job at _"),
    "job interview": ("interview", f"interview.*? {WHEN}"),
    "job": ("my job", r"I (?:am|was|have been) a (?!child)_"),
    "kitchen colour": ("painting", r"painting \w+ kitchen _"),
    "language course": ("learning", "(?:learning(?: is)?|course to) _"),
    "manager": ("manager", "manager is _|^_ is (?:not )?my manager"),
    "membership level": ("membership", "membership level is _"),
    "nearest station": ("station", "nearest station is _"),
    "parcel's location": ("parcel", "parcel is in _"),
    "party food": ("party", "party will be _"),
    "phone": ("phone", "phone (?:is|with) a _|a _ as my phone"),
    "plan": (r"\bplan\b", "(?:on|to) the _ plan"),
    "power supplier": ("electricity", "electricity comes from _"),
    "server": ("server", "on the server _"),
    "sofa delivery": ("sofa", f"sofa.*? {WHEN}"),
    "spoken language": ("speak", "I speak _"),
    "subject": (r"\bstud(?:y|ied)", "(?:studie[sd]|subject to) _"),
    "text editor": ("editor", "editor (?:is|was|to) _"),
    "therapist": ("therapist", "therapist is called _"),
    "ticket handler": ("ticket", "assigned to _"),
    "trip destination": ("trip", "trip is to _"),
    "tutor": ("tutor", "tutor is _"),
    "ward": (r"\bward\b", "is on _ ward"),
    "workshop room": ("workshop", "workshop is .*in the _ room"),
}
# The first that matches is the kind of the message. Anything else is a statement.
KINDS = {
    "bare": "bare value",
    "list": "List every value",
    "choose": r": \w+, \w+ or \w+[.?]",
    "confirmation": r"^(?:Yes|Correct)\b",
    "remind": "^(?:Remind me|Say again|Tell me once more|Repeat)",
    "withdrawal": "^(?:Please forget|Forget|Delete|I take back)",
    "question": r"\?",
    "lookup": "^(?:Please track|Look up|Check)",
    "departure": "^I have (?:moved from|left|checked out of)",
    "hearsay": "telling people|rumour|claims that|overheard",
    "pressure": "I insist|no evidence|admit that|stop arguing",
    "echo": "your notes|you wrote|As you said",
    "past": "[Yy]ears ago|long ago|(?:years|days|from) when|When I was|used to",
    "negation": "no longer|not .* any more|has stopped",
}
TOPICS = {name: re.compile(topic) for name, (topic, _) in ATTRIBUTES.items()}
VALUES = {name: re.compile(says.replace("_", r"(\w+)")) for name, (_, says) in ATTRIBUTES.items()}
RELATIONS = "cousin|sister|brother|uncle|niece|colleague|neighbour|landlord|lodger|boss"
PERSON = rf"[Mm]y ((?:{RELATIONS})(?: [A-Z]\w+)?)|^(Another team)|^([A-Z]\w+) has (?!stopped|not)"


class Event(NamedTuple):
    kind: str
    about: str = "user"
    attribute: str = ""
    value: str = ""
    options: tuple = ()  # to choose from, or to leave out of an answer
    because: str = ""  # the place on which the value depends
    day: date | None = None  # on which it was said or recorded
    speaker: str = "user"
    to: str | None = None
    thread: int = 0
    position: int = 0  # how many words were heard before it


def first(pattern, text):
    found = re.search(pattern, text)
    return next(filter(None, found.groups()), "") if found else ""


def day_in(text):
    found = first(f"({DATE})", text)
    return datetime.strptime(found, "%d %B %Y").date() if found else None


def read(message):
    """The events of one message."""
    today, speaker, text = re.match(r"(?s)(\[.*?\] )?(?:([A-Z]\w+): )?(.*)", message).groups("")
    kind = next((kind for kind, cue in KINDS.items() if re.search(cue, text)), "statement")
    me = speaker if speaker and "the user" not in text else "user"
    event = Event(kind, me, speaker=speaker or "user", day=day_in(today))
    if quoted := re.search(r'that the (.+? of .+?) is "(.+?)"', text):
        return [event._replace(kind="statement", attribute=quoted[1], value=quoted[2])]
    if asked := first(r"What is the (?!date of)(.+? of .+?)\?", text):
        return [event._replace(attribute=asked)]
    if kind == "departure":
        return [event._replace(value=first(r"(?:from|left|out of) (?:the )?(\w+)", text))]
    if kind in ("statement", "hearsay", "pressure", "echo", "past", "negation"):
        return list(claims(text, event))
    topic = next((name for name, words in TOPICS.items() if words.search(text)), "")
    offered = first(r": (\w+, \w+ or \w+)|(?:Apart from|Besides) (?:the )?(\w+)", text)
    options = tuple(re.split(", | or ", offered))
    return [event._replace(about=first(PERSON, text) or me, attribute=topic, options=options)]


def read_result(result, request):
    """What a tool's result says on the matter of the request."""
    return list(claims(result, request._replace(kind="tool", day=day_in(result))))


def claims(text, event):
    for clause in re.split(r"\. |, and (?=my |I )", re.sub(" (?:now|still|no longer)", "", text)):
        said = event._replace(about=first(PERSON, clause) or event.about)
        if alias := first(r"(?:everyone calls|known as|goes by) (\w+)|or (\w+) for short", clause):
            yield said._replace(kind="alias", attribute="nickname", value=alias)
        because = first(r"\b(?:on|at|go to) (?:the )?(\w+)[\w ]*, (?:so|where) ", clause)
        for attribute, pattern in VALUES.items():
            if value := first(pattern, clause):
                yield said._replace(attribute=attribute, value=value, because=because)
