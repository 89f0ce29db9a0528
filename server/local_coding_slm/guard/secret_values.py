"""Where a file gives a password or key its value. The name tells, since such a value has no shape of its own.

These values are withheld, and the file is not refused, so a doubtful case costs one word. No pattern runs past a
bound or past its line's end, so a scan is linear.
"""

import re
import string
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

from local_coding_slm.guard.secrets import is_generated

Span = tuple[int, int]

_SETTINGS_FILE = re.compile(
    r"\.(ya?ml|properties|ini|cfg|conf|cnf|config|env|service|xml|plist|[bz]?a?sh|bat|cmd|mk|gradle)\b"
    r"|(^|[/.])(docker|container|make|proc)file\b|(^|/)\.?\w*(rc|config)$"
)
_DATA_FILE = re.compile(r"\.(json[c5]?|toml|tf|hcl)\b|(^|[/._-])(settings|config|configuration|conf|env\w*)[/._-]")
_CODE_FILE = re.compile(r"\.(py[iw]?|[cm]?[jt]sx?|go|rs|rb|java|kts?|php|cs|[ch](pp)?|cc|swift|scala|toml|tf|json)$")
_TRANSLATIONS = re.compile(r"(^|/)(locales?|i18n|lang|translations?)/|(^|/)(messages|strings)[\w-]*\.")

_WORD = re.compile(r"(?:pass|pw|secret|token|key|salt|auth|credential)[\w.-]{0,80}+", re.IGNORECASE)
_IN_A_NAME = string.ascii_letters + string.digits + "_.-"
_STAGE = r"(_(prod\w*|dev\w*|test|live|staging|local|base|value|hash|b64|v|\d+))*$"
_PASSWORD = re.compile(
    r"(pass_?(word|wd|phrase)|(^|_|require|store|key|db|root|bind|admin)(pass|pwd?)|masterauth|secret"
    rf"|(secret|api|access|private|signing|encryption|master|licen[sc]e)_?key){_STAGE}"
)
_MAYBE = re.compile(rf"password|secret|(token|_key|salt|auth|authorization|credentials?)s?{_STAGE}")
# These say something about a secret, as `password_file` and `existingSecret` do.
_ABOUT = re.compile(r"(^|_)(public|existing|cache)_|_(file|path|name|ref|url|uri|id|pattern|regex|class|encoder)$")

_QUOTED = r"""[rbu@]?(?:"{2}(?=")|'{2}(?='))?"""
_QUOTED += r"""(?:"(?P<a>(?:[^"\\\n]|\\.){0,4000}+)"|'(?P<b>(?:[^'\\\n]|\\.|''){0,4000}+)')"""
_CLOSE = r"""\\?["'\])]{0,3}[ \t]{0,80}"""
_ASSIGNED = re.compile(
    rf"{_CLOSE}(?::[ \w&|\[\]]{{1,30}}=|=>|[:?]?=|:(?![ \t]*\r?\n)|\|\||\?\?|or\b|\{{)"
    rf"(?: \()?\s{{0,80}}(?:&\w+ +)?{_QUOTED}"
)
_ARGUMENT = re.compile(rf"""["'],\s{{0,80}}(?:default ?[=:] ?)?{_QUOTED}\s{{0,80}}[),]""")
_LOOKUP = re.compile(r"""(?:define|env|get|set|put|fetch|config)\w{0,20}\(\s{0,80}["']$""", re.IGNORECASE)
# A name and its value as two fields: Kubernetes' env, XML's properties, Terraform's variables.
_FIELD = r"""["']?[\s,:{]{1,200}+(?:["']?(?:type|description|sensitive)\b[^\n]{0,200}+\s{1,80}+){0,3}["']?"""
_FIELD += r"""(?:value|default|defaultValue)["']?[ \t]{0,80}[:=][ \t]{0,80}"""
_SECOND_FIELD = re.compile(_FIELD + _QUOTED, re.IGNORECASE)
_ELEMENT = re.compile(
    r"""(?:</\w+>\s{0,200}<(?:value|string)>|["']?(?: [\w:]{1,40}="[^"<>\n]{0,200}"){0,4}>(?:\s{0,200}<value>)?)"""
    r"\s{0,200}+(?:<!\[CDATA\[(?P<a>[^\n]{1,400}?)]]>|(?P<b>[^<\n]{1,4000}+))\s{0,200}</"
)
_TO_LINE_END = r"(?P<a>[^\s\"'][^\n]*?)(?=[ \t]#|\r?$)"
_OWN_LINE = re.compile(rf"[\"']?[ \t]{{0,80}}(?:[:?]?=|:)[ \t]{{0,80}}+(?:&\w+ +)?{_TO_LINE_END}", re.MULTILINE)
_BARE_FIELD = re.compile(rf"{_FIELD}(?P<a>[^\s\"'][^\n]{{0,400}}?)(?=[ \t]#| ?}}|\r?$)", re.MULTILINE)
_SPACED = re.compile(rf"[ \t]{{1,80}}+(?![=:-])(?:{_QUOTED}|(?P<c>[^\s\"';]{{1,400}}+));?[ \t]*\r?$", re.MULTILINE)
_FLAG = re.compile(rf"""(?:=| |["'], ?)(?!-)(?:{_QUOTED}|(?P<c>[^\s"']{{1,400}}+))""")
_IN_A_LINE = re.compile(r"""=(?P<a>[^\s"'`;&=][^\s"'`;&]{0,400}+)|: (?P<b>[^\s"',}]{1,400}+)(?= ?[,}])""")
_IN_A_CONNECTION = re.compile(r""" ?= ?(?P<a>[^\s;"'][^\n;"']{0,200}+)(?=[;"'])""")
_DEFAULT = re.compile(r":[-=]?(?P<a>[^\s}?][^\n}]{0,200}+)}")
_LINE_OPENING = re.compile(r"""[ \t#;-]*(?:(?:export|set|setenv|env|arg) +\$?)?["']?""", re.IGNORECASE)
_BLOCK = re.compile(r"[\"']?: *(?:[|>][+-]?)? *\r?\n")
_BLOCK_LINE = re.compile(r"( *)(- +)?(?:([\w.-]+):(?: +|(?=\r?\n)))?([^\r\n]*)\r?\n?")
_KUBERNETES_SECRET = re.compile(r"^ *kind: *[\"']?Secret\b", re.MULTILINE)
_KUBERNETES_DATA = re.compile(r"^( *)(?:data|stringData): *\r?\n", re.MULTILINE)
_UNNAMED = {
    "://": r"://[\w.%+-]{0,80}+:(?P<a>[^\s/\"'`]{1,200})@[\w\[$]",
    "@tcp(": r":(?P<a>[^\s:\"'`]{1,200})@tcp\(",
    "jdbc:oracle": r"jdbc:oracle:\w+:\w+/(?P<a>[^\s@]{1,200})@",
    "mysql": r"mysql[^\n]{0,200}?[ \"']-p[\"']?(?P<a>[^\s\"']{1,200})",
    "curl ": r"curl [^\n]{0,200}?(?:-u|--user) [\"']?[\w.@-]{1,80}:(?P<a>[^\s\"']{1,200})",
    "IDENTIFIED ": r"IDENTIFIED (?:WITH \w+ )?BY '(?P<a>[^'\n]{1,200})'",
    "PASSWORD '": r"PASSWORD '(?P<a>[^'\n]{1,200})'",
}
_NO_VALUE = re.compile(
    r"(?i:null|nil|none|true|false|yes|no|on|off|str|string|required|optional|inherit|read|write|\*+|x{3,}|\W{0,3})"
    r"|[$#%]?[{(].*[})]\w?|.*(\$\{[\w{ .]+[}:]|\$\(\w+[ )]|\{\{.*}}|<%.*%>).*|\$\{.*"
    r"|\$([A-Z_\d]+|[a-z_]+)|[%@]\w+[%@]|(%s:?)+|<.*>|\[.*\]|![a-zA-Z]+ .*"
    r"|\*[a-z_-]+"
)
_PLAIN = re.compile(r"[^\W\d]+([ ./:@-]+[^\W\d]+)*\W?|[./~].*|\d+(\.\d+)+|\d{1,7}\w?|\w+://.*")
_EXPRESSION = re.compile(r"[\w.]+[(\[].*|.*[(,]|[\w.]+\)+:?|[A-Za-z_]\w*(\.[A-Za-z_]\w*)+")
_MOST_ECHOED = 50


@dataclass(frozen=True)
class _Kind:
    bare: bool
    """Values need no quotes."""
    code: bool
    """What has no quotes is an expression."""
    settings: bool
    """Even a plain word is likely to be the real thing."""


def secret_spans(path: str, text: str) -> list[Span]:
    """In order, apart, and each within one line."""
    name = path.lower()
    code = bool(_CODE_FILE.search(name))
    bare = not code and bool(_SETTINGS_FILE.search(name))
    kind = _Kind(bare, code, (bare or bool(_DATA_FILE.search(name))) and not _TRANSLATIONS.search(name))
    found = [*_named(text, kind), *_unnamed(text), *(_kubernetes_data(text) if bare else ())]
    # The same password may stand again where nothing names it, as in a health check.
    values = dict.fromkeys(text[start:end] for start, end in found)
    for value in islice(filter(is_made_up, values), _MOST_ECHOED):
        found += [echo.span() for echo in re.finditer(rf"{re.escape(value)}(?!\w)", text)]
    spans: list[Span] = []
    for start, end in sorted(found):
        if spans and start <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))
    return spans


def _named(text: str, kind: _Kind) -> Iterator[Span]:
    done = 0
    for word in _WORD.finditer(text):
        end = word.end()
        if end <= done:
            continue
        line = text[max(0, word.start() - 200) : word.start()].rpartition("\n")[2]
        before = line.rstrip(_IN_A_NAME)
        name = line[len(before) :] + word[0]
        words = "_".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)).lower()
        certain = bool(_PASSWORD.search(words)) or (kind.settings and words.endswith("token"))
        if _ABOUT.search(words) or not (certain or _MAYBE.search(words)):
            continue
        for (start, stop), sure in _values(text, end, before, name, kind):
            value = text[start:stop].rstrip()
            if _is_secret(value, words, certain=certain and sure, settings=kind.settings):
                done = stop
                yield start, start + len(value)


def _values(text: str, at: int, before: str, name: str, kind: _Kind) -> Iterator[tuple[Span, bool]]:
    """What may be the value of the name that ends `at`, and whether its place leaves no doubt that it is one."""
    opens_line = bool(_LINE_OPENING.fullmatch(before))
    block = kind.bare and opens_line and _BLOCK.match(text, at)
    if block and not (_SECOND_FIELD.match(text, at) or _BARE_FIELD.match(text, at)):
        yield from ((span, True) for span in _block(text, block.end(), len(before), fields=False))
        return
    in_a_string = before.endswith(("'", '"')) and text[at : at + 1] not in "'\""
    in_a_connection = in_a_string or re.search(r"=[^;]*; ?$", before)
    forms = (
        (_SECOND_FIELD, True, True),
        (_BARE_FIELD, kind.bare, True),
        (_DEFAULT, before.endswith("${"), True),
        (_ASSIGNED, not (in_a_string and not kind.bare) and not before.rstrip("\"'").endswith(("? ", "case ")), True),
        (_ARGUMENT, _LOOKUP.search(before), name.isupper() or "." in name or kind.settings),
        (_ELEMENT, "<" in before and not before.endswith("</"), kind.bare),
        (_FLAG, name.startswith("--"), kind.bare),
        (_IN_A_CONNECTION, in_a_connection and (kind.settings or name[0].isupper()), True),
        (_OWN_LINE, opens_line and not kind.code and not in_a_string, kind.bare),
        (_SPACED, opens_line and kind.bare and "#" not in before, True),
        (_IN_A_LINE, not kind.code or in_a_string or before.endswith(("?", "&")), kind.settings),
        (_IN_A_LINE, kind.code and (before.count('"') % 2 or before.count("'") % 2), kind.settings),
    )
    for form, applies, sure in forms:
        if applies and (match := form.match(text, at)):
            if sure or not _EXPRESSION.fullmatch(match[match.lastgroup or 0]):
                yield match.span(match.lastgroup or 0), bool(sure)
            return


def _is_secret(value: str, words: str, *, certain: bool, settings: bool) -> bool:
    if _NO_VALUE.fullmatch(value[:400]):
        return False
    if not certain:
        return is_made_up(re.sub(r"^(Bearer|Basic|Token) ", "", value))
    if settings:
        return True
    # As in `PASSWORD = "password"`, in a label such as "Enter your password", and in the name of a variable.
    echoes_name = re.fullmatch(r"[^\d-]*", value) and set(re.findall("[a-z]+", value.lower())) & set(words.split("_"))
    return len(value) > 3 and value.count(" ") < 5 and not echoes_name


def is_made_up(value: str) -> bool:
    """Unlike a word, a name, a path or a small number."""
    if len(value) < 8 or (" " in value and len(value) < 32) or value.count(" ") > len(value) // 12:
        return False
    return is_generated(value) or (bool(re.search(r"\d", value)) and not _PLAIN.fullmatch(value[:400]))


def _unnamed(text: str) -> Iterator[Span]:
    matches = chain.from_iterable(re.finditer(pattern, text) for needle, pattern in _UNNAMED.items() if needle in text)
    return (match.span("a") for match in matches if not _NO_VALUE.fullmatch(match["a"]))


def _kubernetes_data(text: str) -> Iterator[Span]:
    """Every value of a Secret is one, whatever its name."""
    start = 0
    for document in re.split(r"(?m)^(?=---)", text) if "Secret" in text else ():
        end = start + len(document)
        done = start if _KUBERNETES_SECRET.search(document) else end
        while data := _KUBERNETES_DATA.search(text, done, end):
            spans = list(_block(text, data.end(), len(data[1]), fields=True))
            yield from (span for span in spans if not _NO_VALUE.fullmatch(text[slice(*span)][:400]))
            done = spans[-1][1] if spans else data.end()
        start = end


def _block(text: str, at: int, indent: int, *, fields: bool) -> Iterator[Span]:
    """The values in the YAML lines that are indented further. Without `fields`, a mapping has none."""
    while (line := _BLOCK_LINE.match(text, at)) and line[0]:
        depth, dash, field, value = line.groups()
        if line[0].strip() and (len(depth) + bool(dash) <= indent or (field and not fields)):
            return
        if value.strip() and not value.startswith("#"):
            yield line.span(4)
        at = line.end()
