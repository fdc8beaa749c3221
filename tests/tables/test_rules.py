import pytest

from beliefd.tables import TableError, load_tables
from tests.tables.asking import ask, cells

HOTELS = "Title,District,Rating,parking\nLow,north,2,no\nHalf,south,4.5,yes\nUnrated,north,?,no\nHigh,north,5,no\n"
RULES = """version = 1
[slots]
hotel-name = { column = "title" }
hotel-area = { column = "District" }
hotel-stars = { column = "Rating", comparison = "at_or_after" }
hotel-parking = { comparison = "none" }
"""


def test_rules_choose_columns_and_comparisons(load):
    tables = load({"hotel.csv": HOTELS, "lookup-rules.toml": RULES})
    assert cells(ask(tables, "hotel", stars="4", parking="yes"), "Title") == ["Half", "High"]
    assert ask(tables, "hotel", name="half", requested=["parking"]).answers == {"hotel-parking": "yes"}
    assert tables.values_by_slot()["hotel-area"] == ["north", "south"]
    assert tables.unused == {}


def test_rules_that_are_passed_replace_those_in_the_folder_and_change_the_digest(load, tmp_path, schema):
    before = load({"hotel.csv": HOTELS, "lookup-rules.toml": RULES, "other.toml": RULES.replace("after", "before")})
    after = load_tables(tmp_path, schema, tmp_path / "other.toml")
    assert cells(ask(after, "hotel", stars="4"), "Title") == ["Low"]
    assert after.digest != before.digest


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "version = 2", "lookup-rules.toml: .*version"),
        ("[slots]", "[slots", "lookup-rules.toml: .*line 2"),
        ("hotel-area", "hotel-zone", "unknown slot 'hotel-zone'"),
        ('"none"', '"like"', "hotel-parking: .*'like'.*at_or_after"),
        ('"none"', '"at_or_after"', "hotel-parking: at_or_after needs a time or number slot"),
        ("District", "Borough", "hotel.csv: no column 'Borough' for hotel-area"),
    ],
)
def test_a_bad_rule_names_its_cause(load, old, new, message):
    with pytest.raises(TableError, match=message):
        load({"hotel.csv": HOTELS, "lookup-rules.toml": RULES.replace(old, new)})
