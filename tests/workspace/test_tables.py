import csv
import io

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from local_coding_slm.errors import SlmError
from local_coding_slm.workspace.root import Workspace
from local_coding_slm.workspace.tables import read_table

HEADER = ["id", "text", "price"]
ROWS = [["1", "Très bon café, merci", "1,50"], ["2", 'two\nlines; "quoted"', "2,00"], ["3", "Größe £5 – ok", "3,25"]]


def saved(separator=",", ending="\n", rows=(HEADER, *ROWS)):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending).writerows(rows)
    return text.getvalue()


def read(folder, data):
    (folder / "t.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
    return read_table(Workspace(folder).locate("t.csv"))


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize(
    "title", ["", "Export\r\n", "Export, March\r\n\r\n", "Export{0}{0}\r\n{0}{0}\r\n", "sep={0}\r\n"]
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(project, separator, encoding, title):
    text = title.format(separator) + saved(separator, "\r\n", [HEADER, ROWS[0], [], ["", "", ""], *ROWS[1:], []])
    table = read(project, text.encode(encoding))
    assert (table.header, table.rows) == (HEADER, ROWS)


@pytest.mark.parametrize(
    ("text", "header", "rows"),
    [
        ('text\nplain\n"a, b"\nc; d\n', ["text"], [["plain"], ["a, b"], ["c; d"]]),
        (",text\n0,a\n1,b\n", ["", "text"], [["0", "a"], ["1", "b"]]),
        ("text,\na,\nb,\n", ["text", ""], [["a", ""], ["b", ""]]),
        ("a,b\n1,2,\n3,4,\n", ["a", "b"], [["1", "2"], ["3", "4"]]),
        ("text,\nfoo,1\nbar,2\n", ["text", ""], [["foo", "1"], ["bar", "2"]]),
        ("a,,\nb,,\nc,,note\nd,,\n", ["a", "", ""], [["b", "", ""], ["c", "", "note"], ["d", "", ""]]),
        (",Report,\n,,\nid,a,b\n1,x,y\n", ["id", "a", "b"], [["1", "x", "y"]]),
        ("Exported:,2024-01-02,\n,,\nid,a,b\n1,x,y\n", ["id", "a", "b"], [["1", "x", "y"]]),
        ("Tickets, March 2024\n\nid,a\n1,x\n", ["id", "a"], [["1", "x"]]),
        ("Details,,Values\nid,a,b\n1,x,y\n", ["id", "a", "b"], [["1", "x", "y"]]),
        ("a,b\n\n1,2\n3,4\n", ["a", "b"], [["1", "2"], ["3", "4"]]),
        ("name;price\ntea;1,5\nmilk;2,5\n", ["name", "price"], [["tea", "1,5"], ["milk", "2,5"]]),
    ],
)
def test_odd_but_clear_tables(project, text, header, rows):
    table = read(project, text)
    assert (table.header, table.rows) == (header, rows)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cells"),
        ("a,b,c\n1,2,3\n4,5\n", "line 3 has 2 cells"),
        ("a,b\n1,2,3\n4,5,6\n", "ragged"),
        ("text\nhello, you\nplain\nbye, now\n", "ragged"),
        ('a,b\n1,2\n3,"open\n4,5\n', "line 3: a quoted cell"),
        ("Export\n\ntext\none\ntwo\n", "may be a title"),
        ("name\nSmith, J\nDoe, J\nRoe, R\n", "ragged"),
        ("Sales,,\nid,2023,2024\n1,2,3\n", "may be a title"),
        ("a,b\n", "no rows"),
        ("", "no rows"),
        (b"PK\x03\x04\x00\x00\x08\x00\x81\x8d", "not text"),
        ("a,b\n" + "1,2\n" * 2001, "more than 2,000 rows"),
    ],
    ids=range(12),
)
def test_what_is_ambiguous_names_its_cause(project, data, cause):
    with pytest.raises(SlmError, match=cause):
        read(project, data)


CELLS = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1).filter(str.strip)


@given(st.lists(st.lists(CELLS, min_size=3, max_size=3), min_size=1, max_size=6), st.sampled_from(",;\t"))
@example(rows=[["0", "0", "\x80"]], separator=",")
def test_any_utf8_cells_come_back_as_they_were(tmp_path, rows, separator):
    assert read(tmp_path, saved(separator, "\r\n", [HEADER, *rows])).rows == rows
