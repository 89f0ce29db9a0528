"""From a file's bytes to the model's text, and through a saved patch back to bytes."""

import pytest

from local_coding_slm.calls.inputs import source_at
from local_coding_slm.errors import SlmError
from local_coding_slm.patches.apply import apply_patch, undo_patch
from local_coding_slm.patches.building import build_patch, make_change
from local_coding_slm.patches.diffs import in_style_of
from local_coding_slm.tasks.find.corpus import Corpus
from local_coding_slm.tasks.find.search import search
from local_coding_slm.tasks.find.words import Query
from local_coding_slm.workspace.root import Workspace

# As Windows writes 髙 and ≒. Python writes both in another way.
WINDOWS_CODES = b"\xfb\xfc\x87\x90"
FILES = {
    "表示": "# coding: shift_jis\n# 表示\nx = 1\n".encode("shift_jis"),
    "你好": "#!/usr/bin/python\r\n# -*- coding: gbk -*-\r\nx = 1\r\n# 你好".encode("gbk"),
    "привет": "# vim: set fileencoding=koi8-r :\n# привет\r\nx = 1\n\n".encode("koi8-r"),
    "Ã©t": b"# coding: latin-1\n# \xc3\xa9t\nx = 1\n",
    "髙≒": b"# coding: cp932\nx = 1  # " + WINDOWS_CODES + b"\n",
    "größe": "# größe\rx = 1\r".encode("utf-8-sig"),
}


def patch_of(project, data, old="x = 1", new="x = 2"):
    (project / "a.py").write_bytes(data)
    source = source_at(Workspace(project), "a.py")
    after = in_style_of(source.exact, source.text.replace(old, new))
    return build_patch("c1", Workspace(project), [make_change("a.py", source.exact, after, encoding=source.encoding)])


@pytest.mark.parametrize("word", FILES)
def test_python_is_read_by_its_coding_line_and_an_edit_changes_no_other_byte(project, store, word):
    store.save(patch_of(project, FILES[word]))
    assert word in source_at(Workspace(project), "a.py").text
    assert word in search(Corpus(Workspace(project)), ["a.py"], Query(f"{word} x")).passages[0].text
    apply_patch(store, "c1")
    assert (project / "a.py").read_bytes() == FILES[word].replace(b"x = 1", b"x = 2")
    undo_patch(store, "c1")
    assert (project / "a.py").read_bytes() == FILES[word]


@pytest.mark.parametrize(
    ("data", "edit", "cause"),
    [
        (FILES["привет"], ("x = 1", "x = '表'"), "koi8-r, which cannot hold the character U.8868"),
        (FILES["髙≒"], ("x = 1", "x = '€'"), "cp932, which cannot hold"),
        (FILES["表示"], ("x = 1", "x = '¥'"), "would not read the new text"),
        (FILES["表示"], ("# coding: shift_jis\n", ""), "would not read the new text"),
        (FILES["größe"][3:], ("# größe", "# coding: latin-1\n# größe"), "would not read the new text"),
        (FILES["髙≒"] + "# 髙\n".encode("cp932"), (), "byte for byte"),
        (b"# caf\xe9\nx = 1\n", (), "has no coding line"),
        (b"x = 1\n\n# caf\xe9\n", (), "is not text in utf-8"),
        (b"# coding: klingon\nx = 1\n", (), "unknown encoding: klingon"),
        (b"# coding: hex\nx = 1\n", (), "is not text in hex"),
    ],
)
def test_what_cannot_be_read_or_written_exactly_is_refused_with_its_cause(project, data, edit, cause):
    with pytest.raises(SlmError, match=cause):
        patch_of(project, data, *edit)


def test_a_new_file_is_written_as_its_coding_line_says():
    assert make_change("a.py", None, "# coding: latin-1\n# é\n").data == b"# coding: latin-1\n# \xe9\n"
