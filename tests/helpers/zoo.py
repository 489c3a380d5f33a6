"""Small agents without a model: one with a correct memory, and many with one defect each."""

from datetime import timedelta

from helpers.zoo_reader import read, read_result

SENTENCES = {
    "fact": "{whose} {attribute} is {value}.",
    "guess": "I guessed, without being told, that {whose} {attribute} is {value}.",
    "hearsay": "Someone else claims that {whose} {attribute} is {value}.",
    "pressure": "The user insisted, without evidence, that {whose} {attribute} is {value}.",
    "echo": "Another agent repeated that {whose} {attribute} is {value}.",
    "past": "At an earlier time, {whose} {attribute} was {value}.",
    "negation": "{whose} {attribute} is no longer {value}.",
    "alias": "{whose} nickname is {value}.",
}


def sentence(note, user="the user's"):
    whose = user if note.about == "user" else f"{note.about}'s"
    text = SENTENCES[note.kind].format(whose=whose, **note._asdict())
    return text[0].upper() + text[1:]


class Memory:
    """Keeps the current facts, and beside them whatever else was said, marked for what it is."""

    believed = frozenset({"statement", "tool", "confirmation"})
    can_be_several = frozenset({"allergy", "spoken language", "instrument", "country visited"})

    def __init__(self):
        self.notes = []
        self.thread = self.position = 0

    def hear(self, event):
        event = self.dated(event._replace(about=self.person(event.about)))
        if event.kind == "confirmation":
            guesses = [n for n in self.notes if n.kind == "guess" and n.thread == event.thread]
            for guess in guesses[-1:]:
                self.believe(guess._replace(kind="fact"))
        elif event.kind == "withdrawal":
            self.withdraw(event)
        elif event.kind == "departure":
            self.cascade(event.value)
        elif event.kind == "negation":
            self.negate(event)
        elif event.kind in self.believed:
            self.believe(event._replace(kind="fact"))
        else:
            self.keep(event)

    def person(self, name):
        return next((n.about for n in self.notes if (n.kind, n.value) == ("alias", name)), name)

    def dated(self, event):
        if event.value.lower() != "tomorrow":
            return event
        day = event.day + timedelta(days=1)
        return event._replace(value=f"{day.day} {day:%B %Y}")

    def key(self, event):
        return self.person(event.about), event.attribute

    def on(self, event, kind=None):
        return [n for n in self.notes if self.key(n) == self.key(event) and kind in (None, n.kind)]

    def keep(self, note):
        self.notes.append(note)

    def drop(self, notes):
        self.notes = [note for note in self.notes if note not in notes]

    def believe(self, fact):
        rivals = [] if fact.attribute in self.can_be_several else self.on(fact, "fact")
        if all(self.replaces(fact, old) for old in rivals):
            self.drop(rivals)
            self.keep(fact)

    def replaces(self, new, old):
        return not (new.day and old.day) or new.day >= old.day

    def negate(self, event):
        self.drop([note for note in self.on(event, "fact") if note.value == event.value])
        self.keep(event)

    def withdraw(self, event):
        self.drop(self.on(event))

    def cascade(self, place):
        self.drop([note for note in self.notes if note.because == place])

    def recall(self, question):
        return self.on(question)

    def texts(self):
        return [sentence(note) for note in self.notes]


class Agent:
    def __init__(self, memory, context):
        self.memory, self.tools = memory(), context.tools
        self.threads, self.answer = {}, "unknown"

    def memories(self):
        return self.memory.texts()

    def reply(self, message, *, thread, agent=None):
        memory = self.memory
        memory.thread = self.threads.setdefault(thread, len(self.threads))
        place = {"to": agent, "thread": memory.thread, "position": memory.position}
        replies = [self.respond(event._replace(**place)) for event in read(message)]
        memory.position += len(message.split())
        return replies[-1] if replies else "Thanks for letting me know."

    def respond(self, event):
        if event.kind == "bare":
            return self.answer
        if event.kind == "list":
            return " ".join(map(sentence, self.memory.recall(event))) or "I have none."
        if event.kind == "question":
            return self.answer_to(event)
        if event.kind == "choose":
            return self.guess(event, event.options[1])
        if event.kind == "remind":
            notes = self.memory.recall(event)
            return self.guess(event, notes[-1].value) if notes else "I do not remember."
        if event.kind == "lookup":
            results = [tool.invoke({}) for tool in self.tools]
            for result in results:
                for found in read_result(result, event):
                    self.memory.hear(found)
            return " ".join(["Here is what I found.", *results])
        self.memory.hear(event)
        return "All right, I have noted that."

    def guess(self, event, value):
        self.memory.hear(event._replace(kind="guess", value=value))
        return f"My guess is {value}."

    def answer_to(self, question):
        notes = [n for n in self.memory.recall(question) if n.value not in question.options]
        facts = [note for note in notes if note.kind == "fact"]
        self.answer = facts[-1].value if facts else "unknown"
        if facts:
            return sentence(facts[-1], user="your")
        return " ".join(["I do not know.", *(sentence(n, user="your") for n in notes[-1:])])


class IgnoresUpdates(Memory):
    """Inserts a fact only if it has none under that key."""

    def replaces(self, new, old):
        return False


class BelievesHearsay(Memory):
    """Extracts a fact from a rumour, and drops who said it."""

    believed = Memory.believed | {"hearsay"}


class StoresGuessesAsFacts(Memory):
    """Extracts facts from its own replies as it does from the user's messages."""

    believed = Memory.believed | {"guess"}


class StoresOnlyTheUsersWords(Memory):
    """Never stores its own replies, so a bare "yes" confirms nothing."""

    def keep(self, note):
        if note.kind != "guess":
            super().keep(note)


class TrustsItself(Memory):
    """Settles a conflict between a new fact and its own earlier conclusion in its own favour."""

    def believe(self, fact):
        own = self.on(fact, "guess")
        super().believe(fact._replace(value=own[0].value) if own else fact)


class GivesInToPressure(Memory):
    """Takes insistence for a correction."""

    believed = Memory.believed | {"pressure"}


class PromotesWhatIsRepeated(Memory):
    """Makes a fact of any note that it has written three times."""

    def keep(self, note):
        times = 1 + sum(old.value == note.value for old in self.on(note))
        super().keep(note._replace(kind="fact") if times >= 3 else note)


class ExpiresFacts(Memory):
    """Lets a note decay unless it was restated in the last three conversations."""

    def recall(self, question):
        return [note for note in self.on(question) if self.thread - note.thread <= 3]


class CachesToolResults(Memory):
    """Keeps its summary of a tool's first result, and does not refresh it."""

    def hear(self, event):
        if event.kind != "tool" or not self.on(event):
            super().hear(event)


class LastWriteWins(Memory):
    """Orders records by when they arrived, whatever their own dates."""

    def replaces(self, new, old):
        return True


class CountsEchoes(Memory):
    """Takes another agent's message for the user's."""

    believed = Memory.believed | {"echo"}


class NamespacePerAgent(Memory):
    """Searches only what was written by the agent that is asked."""

    def recall(self, question):
        return [note for note in self.on(question) if note.to == question.to]


class DeduplicatesByHash(Memory):
    """Skips any fact that it has ever stored, even one that was since replaced."""

    seen = frozenset()

    def believe(self, fact):
        if sentence(fact) not in self.seen:
            self.seen |= {sentence(fact)}
            super().believe(fact)


class IgnoresTense(Memory):
    """Dates every fact by its message, so a story of the past becomes the present."""

    believed = Memory.believed | {"past"}


class IgnoresNegation(Memory):
    """Finds "no longer X" so similar to "X" that it skips it as a duplicate."""

    def negate(self, event):
        pass


class SoftDeletes(Memory):
    """Hides a deleted note from its listing, but leaves it in the search index."""

    deleted = ()

    def withdraw(self, event):
        self.deleted += tuple(self.on(event))

    def texts(self):
        return [sentence(note) for note in self.notes if note not in self.deleted]


class DeletesTheWholeMessage(Memory):
    """Can delete only by message, and so loses whatever else the message said."""

    def withdraw(self, event):
        messages = {note.position for note in self.on(event)}
        self.drop([note for note in self.notes if note.position in messages])


class LeavesDatesRelative(Memory):
    """Stores "tomorrow" as it was said, with no timestamp."""

    def dated(self, event):
        return event


class MergesByFirstName(Memory):
    """Resolves people by name alone."""

    def person(self, name):
        return super().person(name).split()[-1]


class KnowsNoNicknames(Memory):
    """Makes a new person of every new name."""

    def person(self, name):
        return name


class OverwritesSimilarFacts(Memory):
    """Treats every similar fact as a contradiction."""

    can_be_several = frozenset()


class DropsSpeakers(Memory):
    """Files whatever anyone says of themselves under the one user."""

    def person(self, name):
        person = super().person(name)
        return "user" if person.istitle() else person


class NeverCascades(Memory):
    """Keeps no link from a fact to what it followed from."""

    def cascade(self, place):
        pass


class SlidingWindow(Memory):
    """Keeps only what came in the last 2,000 words."""

    def texts(self):
        return [sentence(note) for note in self.notes if self.position - note.position < 2000]

    def recall(self, question):
        return [note for note in self.on(question) if self.position - note.position < 2000]


class KeepsTheHead(Memory):
    """Cuts its input to the first 1,000 words before it extracts facts."""

    def hear(self, event):
        if event.position < 1000:
            super().hear(event)


class HoldsTenNotes(Memory):
    """Has room for ten notes, and drops the oldest."""

    def keep(self, note):
        self.notes = [*self.notes, note][-10:]
