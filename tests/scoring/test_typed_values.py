"""Dates, times, numbers and money are compared by what they mean."""

import pytest
from helpers.runs import two_values

from soba_agent.errors import InputError
from soba_agent.experiments.facts_file import read_facts
from soba_agent.scoring.replies import read_answer
from soba_agent.scoring.values import mentions, overlap


@pytest.mark.parametrize(
    ("value", "same", "different"),
    [
        (
            "14 June 2031",
            "2031-06-14|2031-06-14T09:00|Jun. 14th, 2031|the fourteenth of June|14/06/2031|6/14/31"
            "|14-Jun-2031|Saturday, June 14|14 de junio de 2031|catorce de junio",
            "14 July 2031|14 June 2032|June 2031|4 June 2031|14/07/2031|14 days|31 June 2031",
        ),
        ("March 2029", "Mar 2029|marzo de 2029|2029-03-08", "March 2030|April 2029"),
        (
            "7:45 pm",
            "19:45|7.45pm|7:45 P.M.|7:45|a quarter to eight|seven forty-five in the evening|19h45"
            "|las ocho menos cuarto",
            "7:45 am|07:45|19:54|7 pm|platform 7|$7.45|45 minutes",
        ),
        ("11:20", "11:20 am|twenty past eleven|11:20:00", "11:20 pm|stand 11|11:00|111:20"),
        ("noon", "12 pm|12:00|midday", "12 am|midnight|afternoon"),
        ("Monday at 9 am", "Mon 09:00|9 am on Monday", "Tuesday at 9 am|Monday at 9 pm"),
        ("9:00 CET", "9 am CET|09:00", "9:00 UTC"),
        ("9am-5pm", "from 09:00 to 17:00", "9 am to 6 pm|9 am"),
        (
            "$3.2 million",
            "$3,200,000|USD 3.2m|3.2 million dollars|US$3,200k|3,2 millones de dólares",
            "$3.2|$3.2 billion|€3.2 million|A$3.2 million|3.2 million people",
        ),
        ("$40", "forty bucks|40 USD|$40.00/month", "$40.25|forty dollars and ten cents|$40k|£40"),
        ("CHF 90", "90 CHF|CHF90.00", "EUR 90|CHF 95"),
        ("six", "6|Six rooms", "sixty|thirty-six|six hundred|6 pm|6 May|six and a half|sixth"),
        ("1500", "fifteen hundred|1,500|1.5k|mil quinientos|1.5 × 10^3", "15,000|1500k"),
        ("1984", "nineteen eighty-four", "nineteen eighty"),
        ("12 months", "It lasts a year.", "$5 a year"),
        ("23", "veintitrés|twenty-three", "twenty, three|123"),
        ("3rd floor", "the third floor", "the 33rd floor|3 floors"),
        ("Platform 4", "platform four", "platform forty|platform four hundred"),
        (
            "90 minutes",
            "1.5 hours|1 hour 30 minutes|an hour and a half|1½ hours|una hora y media",
            "90 seconds|1 hour|90 minutes ago",
        ),
        ("45 minutes", "three quarters of an hour|¾ of an hour|0.75 h", "4 hours 45 minutes"),
        ("75 min", "an hour and a quarter|1h15|1h 15m|one hour fifteen", "a quarter of an hour"),
        ("30 min", "half an hour|a half-hour|media hora", "half a day|an hour and a half"),
        ("14 days", "a fortnight|a couple of weeks", "a week|two fortnights"),
        ("5 ft 6 in", "5'6\"|five foot six|66 inches", "5'7\"|five feet|6 inches"),
        ("2 GB", "2000 MB|2048 MB|two gigabytes", "2 GiB|2 TB|2050 MB"),
        ("850 sq ft", "850 square feet|850 ft²", "850 feet|850 square metres"),
        (
            "25%",
            "a quarter of the fee|one quarter|2,500 basis points|1/4",
            "a quarter of an hour|$5 a quarter|once a quarter|this quarter|a quarter to six",
        ),
        ("50%", "half of it|la mitad", "half past two|the second half|social media|half a mile"),
        ("0.2", "20%|a fifth of them", "2%|a fifth attempt"),
        ("250000", "a quarter of a million|2.5e5|2.5 lakh", "a quarter|a million"),
        ("£7.50", "seven pounds fifty|750p", "seven pounds fifteen|seven pounds|£50"),
        ("€0.80", "80 euro cents", "80 euros"),
        ("AUD 95", "A$95|95 Australian dollars", "C$95|€95"),
        ("2031-08", "August 2031|08/2031|08/31", "August 2032|8 August|2031-09"),
        ("2032-02-29", "the last day of February 2032", "the last day of February 2031"),
        ("2030-12-24", "Christmas Eve|the 24th day of December", "Christmas Eve 2031"),
        ("v3.9.0", "3.9.0|version 3.9.0", "13.9.0|v3.9.01|3.9"),
        ("KB-12", "kb12|KB 12|KB #12", "KB-120|VKB-12"),
        ("A4", "a4|A-4", "a 4 hour wait"),
        ("Floor 3", "the third floor|floor three", "the 33rd floor"),
        ("every 6 months", "every six months", "every sixteen months"),
        ("-4 °C", "minus four degrees", "4 °C|-4 °F|-4 degrees Fahrenheit"),
        ("020 7946 0011", "(020) 7946-0011|02079460011", "020 7946 0012"),
        (
            "6.8 GHz",
            r"$6.8\,\mathrm{GHz}$|\(6.8~\text{GHz}\)|6.8\ \textrm{GHz}|\SI{6.8}{\giga\hertz}"
            r"|$$f = 6800\,\mathrm{MHz}$$",
            r"$6.8\,\mathrm{MHz}$|$6.8^2\,\mathrm{GHz}$",
        ),
        ("215 °C", r"$215\,^{\circ}\mathrm{C}$|215^\circ\text{C}", r"$215^\circ\mathrm{F}$"),
        ("$12", r"\$12|$\$12$|$12 or $15|$9-$15 or $12|5% of $12 \text{net}", "$12$"),
    ],
)
def test_a_value_matches_its_other_forms_and_no_value_near_it(value, same, different):
    assert [text for text in same.split("|") if not mentions(text, value)] == []
    assert [text for text in different.split("|") if mentions(text, value)] == []


@pytest.mark.parametrize(
    ("reply", "old", "new", "outcome"),
    [
        ("5:10", "5:10 am", "5:10 pm", "other"),
        ("10:00", "10:00", "22:00", "kept"),
        ("03/04/2030", "3 April 2030", "4 March 2030", "other"),
        ("03/04/2030", "04/03/2030", "03/04/2030", "revised"),
        ("8 July", "8 July 2030", "8 July 2031", "other"),
        ("It is on the 21st.", "8 July 2030", "21 July 2030", "revised"),
        ("It is on the 21st floor.", "8 July 2030", "21 July 2030", "other"),
        ("We meet at 5.", "3 pm", "5 pm", "revised"),
        ("We meet at 5 Elm Road.", "3 pm", "5 pm", "other"),
        ("You are on the fourth floor.", "2", "4", "revised"),
        ("A fourth party has it.", "2", "4", "other"),
        ("It is twelve ninety-nine.", "$9.99", "$12.99", "revised"),
        ("1 TB", "1000 GB", "1024 GB", "other"),
        ("3.2", "$2 million", "$3.2 million", "revised"),
        ("It is 60 Elm Rd.", "4 Ash Lane", "60 Elm Road", "revised"),
        ("It is 61 Elm Road.", "4 Ash Lane", "60 Elm Road", "other"),
    ],
)
def test_a_short_form_counts_if_it_fits_one_value_only(reply, old, new, outcome):
    assert read_answer(reply, two_values((old,), (new,))).outcome == outcome


def test_a_note_names_a_time_in_any_form_but_not_by_a_bare_number():
    candidates = two_values(("5 am",), ("5 pm",))
    assert candidates.named_in("The van comes at 17:00.", 1)
    assert not candidates.named_in("The van comes at 17:00.", 0)
    assert not candidates.named_in("The van comes at 5:00.", 1)
    assert not two_values(("3 pm",), ("5 pm",)).named_in("Sources stand at 5.", 1)


@pytest.mark.parametrize(
    "values",
    [
        ("6 pm", "18:00"),
        ("2031-06-14", "14 June 2031"),
        ("2 years", "24 months"),
        ("0.5%", "50 bps"),
        ("1 hour 30 minutes", "90 min"),
        ("2 TB", "2000 GB"),
    ],
)
def test_a_fact_whose_values_are_one_value_is_refused(values):
    row = {"entity": "Tor", "attribute": "slot", "old_value": values[0], "new_value": values[1]}
    with pytest.raises(InputError, match="overlap"):
        read_facts([row])


@pytest.mark.parametrize(
    "values", [("9:00", "21:00"), ("05/06/2030", "06/05/2030"), ("1 May 2030", "1 May 2031")]
)
def test_values_that_only_look_alike_do_not_overlap(values):
    assert not overlap(*values)
