"""A flipped bit in the list of people hides nobody in silence."""

from contextlib import closing

import pytest

from edgeiris.storage.database import Database
from edgeiris.storage.people import People
from tests.library.storage.raw import flipped, raw

BY_ID, BY_NAME = "sqlite_autoindex_people_1", "sqlite_autoindex_people_2"


def flip_anns_key(home, tree, column):
    with closing(Database(home)) as database:
        ann, _ = map(People(database).add, ("ann", "bob"))
    ((key,),) = raw(home, f"SELECT CAST({column} AS BLOB) FROM people WHERE id = '{ann.id}'")
    ((start,),) = raw(
        home, f"SELECT (rootpage - 1) * page_size FROM sqlite_master, pragma_page_size WHERE name = '{tree}'"
    )
    content = (home / "gallery.db").read_bytes()
    (home / "gallery.db").write_bytes(flipped(content, content.index(key, start) + 5))
    return ann.id


@pytest.mark.parametrize("command", ["access ann --suspend", "remove ann"])
def test_somebody_whom_the_index_of_names_hides_can_be_shut_out(home, cli, command):
    flip_anns_key(home, BY_NAME, "blind_name")
    assert cli(*command.split())[0] == 0


def test_the_index_of_ids_is_built_again(home):
    ann = flip_anns_key(home, BY_ID, "id")
    with closing(Database(home)) as database:
        people = People(database)
        assert not people.with_id(ann)
        assert (people.mend_indexes(), people.with_id(ann).name, people.mend_indexes()) == (True, "ann", False)


def test_damage_to_the_table_is_named_and_keeps_nobody_else_from_being_erased(home, cli):
    flip_anns_key(home, "people", "blind_name")
    code, _, err = cli("remove", "cy")
    assert (code, "list of people is damaged" in err, cli("remove", "bob")[0]) == (2, True, 0)
