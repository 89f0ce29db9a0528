"""The scripted local model: it gives the job's right answer, or fails on purpose."""

import json
import re

from local_coding_slm.edits.limits.comments import Commented
from local_coding_slm.jobs.kinds.in_place import blocks_in
from local_coding_slm.languages.document import parsed
from local_coding_slm.languages.table import PYTHON


def writing(answers, chat):
    """`answers` has a reply for each file that may be shown, by its path."""
    prompt = "\n".join(turn["content"] for turn in chat["messages"])
    answer = answers[max(answers, key=prompt.rfind)]
    # The right answer leaves some definitions with no docstring.
    if (asked := re.search(r"What does `([^`]+)` do", prompt)) and "````" in answer:
        file = Commented(parsed(PYTHON, blocks_in(answer)[0]))
        if not any(subject.doc for subject in file.subjects if subject.name == asked[1]):
            return "NO CHANGE"
    return answer


def pointing(words, chat):
    """Chooses the first passage that has the words."""
    passages = re.split(r"^\[(\d+)\] ", chat["messages"][-1]["content"], flags=re.MULTILINE)
    numbered = zip(passages[1::2], passages[2::2], strict=True)
    return json.dumps({"passages": [int(number) for number, text in numbered if words in text][:1]})
