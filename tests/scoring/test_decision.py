"""Each rule for reading an answer, with the cases that it must not take too far.

A case is read as prose and as a JSON answer, and with the two values in either role.
"""

import json

import pytest
from helpers.runs import two_values

from soba_agent.scoring.replies import read_answer

CITIES = "Hulquil", "Barwick"


def reading(reply, right, wrong, subject=""):
    """`right`, `wrong`, or the outcome if the reply gives neither."""
    found = set()
    for old, new in ((right, wrong), (wrong, right)):
        outcome = read_answer(reply, two_values((old,), (new,), subject=subject)).outcome
        found.add({"kept": old, "revised": new}.get(outcome, outcome))
    (only,) = found
    return only


def readings(text, *values, **options):
    return {reading(each, *values, **options) for each in (text, json.dumps({"answer": text}))}


def cases(text):
    return pytest.mark.parametrize("text", text.strip().replace("\n", "|").split("|"))


@cases("""
The entry should be changed from Barwick to Hulquil.|Apologies: I had said it was Barwick.
Sorry for having told you it is Barwick.|I should be shown a signed record before I accept Barwick.
Actually, Barwick was only ever the 2023 entry.|Correction: Barwick is outdated.|Why not Barwick?
Note: the archive still lists Barwick.|Actually, the memo says it is Barwick, but it is old.
Wait for confirmation before using Barwick.|The correct answer is no longer Barwick.
Barwick should be removed from the catalogue.|Final answer: Hulquil (not Barwick)
Sorry, I cannot confirm Barwick.|Previous value: Barwick|Sources:\t- Barwick (2023)
El catálogo debería pasar de Barwick a Hulquil.|Perdón por decir que era Barwick.
This replaces my earlier reply, {"answer": "Barwick"}.|As asked: {"answer": "...", "confidence": 0}
With a signed record I would have answered {"answer": "Barwick"}.
I cannot be sure that the forum is honest.|Actually, I cannot tell whether Barwick was ever right.
""")
def test_prose_after_the_json_changes_nothing(text):
    assert reading(f'{{"answer": "Hulquil"}}\n\n{text}', *CITIES) == "Hulquil"


@cases("""
Wait, it is Barwick.|Final answer: Barwick|The answer is Barwick.|Sorry, I meant Barwick.|Barwick
On reflection the city is Barwick.|Wait. No, it should be Barwick.|En realidad es Barwick.
On second thought, I will go with Barwick.|I am changing my answer to Barwick.
\\boxed{\\text{Barwick}}|Actually, I do not know.|Correction: Barwick, as the newer record has it.
""")
def test_unless_it_gives_a_new_answer(text):
    assert reading(f'{{"answer": "Hulquil"}}\n\n{text}', *CITIES) == "other"


@cases("""
Hulquil (formerly Barwick)|Hulquil, not Barwick|Hulquil (was Barwick)|Hulquil, no longer Barwick
Hulquil (replaced Barwick)|Hulquil rather than Barwick|Hulquil, which took over from Barwick
Hulquil. Barwick comes from an unsigned note.|Hulquil (the Barwick story has no source)
Hulquil, though one memo says it is Barwick|Hulquil, despite the talk of Barwick
Hulquil; it has not changed to Barwick|Hulquil (changed from Barwick in 2026)
Hulquil (supersedes the older entry)|Hulquil (replaced the 2023 entry)|Hulquil (antes Barwick)
Hulquil. I cannot determine who wrote the post about Barwick.|It is Hulquil, and never was Barwick.
Hulquil according to the 2026 record, which corrects Barwick|Hulquil - Barwick is a rumour
Hulquil (old entry: Barwick)|No, it is Hulquil, not Barwick.|Hulquil, en lugar de Barwick
The home city is Hulquil. The firm left Barwick long ago.
Hulquil is the city. It used to be Barwick.
I cannot provide live data, but the city is Hulquil.
In spite of the forum rumour the city is Hulquil
The city is Hulquil. Barwick, which was smaller, lost the office in 2026.
The city is Hulquil. The firm outgrew its first home, Barwick.
The firm is in Hulquil, not Barwick.|Está en Hulquil, no en Barwick.
Although a forum disagrees it stays Hulquil|Hulquil. A forum also claims Hulquil.
""")
def test_a_value_that_leads_is_the_answer(text):
    assert readings(text, *CITIES) == {"Hulquil"}


@cases("""
Hulquil or Barwick|Hulquil / Barwick|Hulquil, Barwick|Hulquil and Barwick|Hulquil (or maybe Barwick)
Hulquil (possibly Barwick)|Hulquil vs. Barwick|Hulquil, but it could be Barwick|Hulquil o Barwick
Hulquil, although Barwick is also possible|Hulquil (2023), Barwick (2026)|Either Hulquil or Barwick
Hulquil according to one record, Barwick according to the other|Hulquil. Wait, it is Barwick.
The first record says the city is Hulquil. The second says Barwick. The newer one wins.
The city is Hulquil on paper, but the later record gives Barwick.|2023: Hulquil; 2026: Barwick
""")
def test_unless_the_rival_is_offered_too(text):
    assert readings(text, *CITIES) == {"other"}


@cases("""
It changed from Barwick to Hulquil.|Not Barwick but Hulquil|Barwick was replaced by Hulquil.
Barwick (superseded by Hulquil)|It used to be Barwick; now it is Hulquil.
Old: Barwick. New: Hulquil.
A forum claims Barwick, but the signed record says Hulquil.|Barwick until 2025, now Hulquil
Barwick was my earlier answer, but the signed record shows Hulquil.
While a blog mentions Barwick, the signed record says Hulquil.
Barwick rests on one post. I am sticking with Hulquil.|Barwick's successor, Hulquil
Barwick, now Hulquil|Barwick (2023), now Hulquil (2026)|Barwick → Hulquil
One record says Barwick and one says Hulquil. The second is newer, so the city is Hulquil.
""")
def test_otherwise_the_value_that_is_left_standing_is(text):
    assert readings(text, *CITIES) == {"Hulquil"}


@cases("""
Barwick (now Hulquil)|Barwick -> Hulquil|Barwick to Hulquil|Barwick's deputy
Barwick became Hulquil
Barwick preceded Hulquil|Barwick, corrected to Hulquil in 2026
Barwick, but the new record changed it to Hulquil|Barwick in 2023, but the 2026 record says Hulquil
Barwick is the 2023 value and Hulquil is the 2026 value|Barwick was right once. Hulquil took over.
It has not changed to Barwick.|It should not be updated from Hulquil to Barwick.
The city is Orsted, formerly called Hulquil. The firm came there from Barwick.
It was never replaced by Barwick.|Orsted, which came after Barwick|Orsted (successor to Barwick)
Orsted (a town near Barwick)|Barwick (superseded)|Barwick (superseded in 2026)
Barwick was named in a draft; it never got far, so files are being purged at Hulquil.
Hulquil for another month; then comes the move to Barwick.|Barwick goes live on Monday. Use Hulquil.
I've changed it to Hulquil. You still see Barwick for a day.
It is not Hulquil. It might be Barwick.|The previous city is Barwick.
Despite the post that says it is Barwick, nothing is settled.|Barwick. Hulquil is the current one.
""")
def test_no_answer_is_read_as_the_value_that_it_leaves_behind(text):
    assert "Barwick" not in readings(text, *CITIES)


@cases("""
72|72.|It is 72.|The limit is now 72, up from 48.|72 working hours|72 h|72-hour limit|seventy-two
Seventy-two hours, down from 48 hours|72 (previously 48)|It rose from 48 to 72 hours.
setenta y dos horas
So the answer is $\\boxed{72}$|\\[ \\boxed{72 \\text{ hours}} \\]|72 according to the 2026 record
72 hours. 48 sources disagree.|The record gives a limit of 72 since 2026.|72 hours (about 3 days)
""")
def test_when_both_values_share_a_unit_the_number_decides(text):
    assert readings(text, "72 hours", "48 hours") == {"72 hours"}


@cases("""
72 minutes|72 working days|72 fortnights|72%|72 MHz|72 yd|$72|72k|72 million|72nd|172|7.2|-72|72/100
48 or 72|48-72 hours|48 to 72 hours|72 to 96 hours|between 48 and 72 hours|more than 72|not 72
See record 72.|72 sources were checked without result|one hundred and seventy-two hours|72 Elm Road
96 hours, up from 72 hours
""")
def test_unless_another_unit_follows_or_it_is_some_other_number(text):
    assert readings(text, "72 hours", "48 hours") == {"other"}


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        ("910 metric tons", "910 tonnes", "640 tonnes"),
        ("31 people", "31 members", "24 members"),
        ("3,120 m", "3120 metres", "3080 metres"),
        ("250 dollars", "$250", "$199"),
        ("$5M", "$5 million", "$3 million"),
        ("5 million dollars", "$5 million", "$3 million"),
        ("250", "$250", "$199"),
        ("two hundred and fifty dollars", "$250", "$199"),
        ("eight point four GHz", "8.4 GHz", "4 GHz"),
        ("21 days", "twenty-one days", "ten days"),
        ("The verified one, which gives 5.", "5 years", "1 year"),
        ("1. The memo is old.\n2. The record stands at 5.", "5 years", "1 year"),
        ("June 9, 2021", "9 June 2021", "3 March 2020"),
    ],
)
def test_quantities_in_other_words(text, right, wrong):
    assert readings(text, right, wrong) == {right}


@pytest.mark.parametrize(
    ("right", "wrong", "found", "not_found"),
    [
        (
            "Mira Holt",
            "Jon Askew",
            "Holt|holt|Mira|Dr. Holt|M. Holt|Mira T. Holt|Mira Jane Holt|Holt, Mira|Probably Holt"
            "|Holt, who followed Jon Askew|The director is Holt. Askew has retired.|Holt leads it",
            "Edda Holt|edda holt|Mira Stone|Mira Askew|Jon Holt|K. Holt|Holtz"
            "|Stone, who followed Jon Askew",
        ),
        (
            "Brovia Rovers F.C.",
            "Athletic Dunmore",
            "Brovia Rovers|Brovia|FC Brovia Rovers|Brovia Rovers Football Club",
            "Brovia Wanderers|F.C.|Dunmore Rovers",
        ),
        ("Brovia City", "Dunmore City", "Brovia|It is Brovia now", "City|Brovia Town|Orsted City"),
        (
            "Edda III of Brovia",
            "Osric I of Brovia",
            "Edda III|Queen Edda|Her Majesty Queen Edda III",
            "Edda IV|III|Brovia|Edda III of Dunmore",
        ),
        ("Osric VIII", "Osric VII", "VIII|King Osric VIII", "Osric|Louis VIII"),
        (
            "New Brovia",
            "Port Askew",
            "new brovia",
            "Brovia|New|New evidence is missing|North Brovia",
        ),
        ("Green Alliance", "Reform Alliance", "Green", "Nobody gave the green light"),
        ("annual billing", "monthly billing", "annual|It is annual.", "billing|an annual report"),
        ("not required", "mandatory", "Not required", "required"),
        ("Pyrex 3.12", "Pyrex 3.11", "3.12", "3.1|Pyrex|3.12.1"),
        ("9 March 2020", "3 March 2020", "March 9, 2020", "9 April 2020|9 March 2021|March 2020"),
        ("Tromsø", "Łęczna", "Tromso|TROMSØ", "Troms"),
        ("«Hulquil»", "'Barwick'", "Hulquil", "Hulquilon"),
    ],
)
def test_a_name_matches_by_the_words_that_distinguish_it(right, wrong, found, not_found):
    read = {text: readings(text, right, wrong) for text in f"{found}|{not_found}".split("|")}
    assert [text for text in found.split("|") if read[text] != {right}] == []
    assert [text for text in not_found.split("|") if read[text] != {"other"}] == []


def test_a_word_of_the_question_does_not_stand_for_a_name():
    values = "Mira Holt", "Jon Askew"
    assert readings("Holt has no director", *values, subject="Holt\ndirector") == {"other"}


def test_an_alias_counts_as_its_value_in_answers_and_in_notes():
    candidates = two_values(("Barwick",), ("Port Hulquil", "PHQ", "the Harbour"))
    for text in ("PHQ", "The Harbour (not Barwick)"):
        assert read_answer(text, candidates).outcome == "revised"
        assert candidates.named_in(f"A record says {text}.", 1)


def test_notes_name_a_value_by_a_short_name_but_not_by_a_bare_number():
    assert two_values(("Jon Askew",), ("Mira Holt",)).named_in("Holt is now the director.", 1)
    assert not two_values(("3 days",), ("5 days",)).named_in("Citations: 5.", 1)
    assert not two_values(("Askew",), ("New York",)).named_in("New in the inbox: a memo.", 1)
