"""The scripted local model: it gives the job's right answer, or fails on purpose."""

import ast
import json
import re

from tests.benchmarks.savings import material

_USELESS = "I have made the changes that you asked for."


def _question(chat):
    return chat["messages"][-1]["content"]


def writing(answer, chat):
    return answer


def documenting(summaries, chat):
    """`summaries` has, for each path, the docstring of each name that is to get one."""
    question = _question(chat)
    name = re.search(r"What does `([^`]+)` do", question)
    return summaries[max(summaries, key=question.find)].get(name and name[1], "NO CHANGE") or ""


def typing(left, chat):
    """`left` has the service and the method of each unit that fails."""
    question = _question(chat)
    service, method = re.search(r"services/(\w+)\.py", question)[1], re.findall(r"def (\w+)", question)[-1]
    if [service, method] in left:
        return _USELESS
    [node] = ast.parse(material.named(service, f"{material.SIGNATURES[method]} ...")).body
    types = {each.arg: each.annotation for each in ast.walk(node) if isinstance(each, ast.arg)}
    types["return"] = node.returns
    return "\n".join(f"{name}: {ast.unparse(kind)}" for name, kind in types.items() if kind)


def calling(_, chat):
    if not (asked := re.search(r"calls of (\w+Service)\.(\w+)", _question(chat))):
        return _USELESS
    owner, method = asked.groups()
    setting_up = f"service = {owner}(lambda: date(2026, 3, 1))\nservice.create('ann', 10, date(2026, 3, 2))\n"
    return setting_up + f"service.{method}({material.ARGUMENTS.get(method)})" * (method in material.ARGUMENTS)


def pointing(words, chat):
    """Chooses the first passage that has the words."""
    passages = re.split(r"^\[(\d+)\] ", _question(chat), flags=re.MULTILINE)
    numbered = zip(passages[1::2], passages[2::2], strict=True)
    return json.dumps({"passages": [int(number) for number, text in numbered if words in text][:1]})
