"""What a call cost the premium agent and what it spared, as SQL over the call's row.

Amounts are characters, weighted so that a character of fresh input is 1. The sizes are those of the requests that
Claude Code sends in tests/benchmarks/savings.

A patch is credited with reading and writing, in proportion to the lines that were applied and are still there. A
prose answer is credited with reading its files, a search that found something with a search and a short read, and a
table with reading it and writing its labels. Unsaved code, an unapplied patch, a failure and an answer that a person
rejected or rewrote earn nothing.
"""

CHARS_PER_TOKEN = 4
OUTPUT_PRICE, CACHE_WRITE_PRICE, CACHE_READ_PRICE = 5, 1.25, 0.1
LATER_TURNS = 2
"""How often a text is read again from the cache before its job ends. A long session reads it more often."""
CONTEXT_CHARS = 50_000
"""What every turn reads again: the client's own prompt and tools, at the start of a session."""
EDIT_CALL_CHARS = 110
"""An edit's own words: the tool's name, its arguments' names and the file's path."""

_READING = CACHE_WRITE_PRICE + LATER_TURNS * CACHE_READ_PRICE
_WRITING = OUTPUT_PRICE + _READING
_TURN = CONTEXT_CHARS * CACHE_READ_PRICE
_LINE_NUMBERS = 1.08
_READ_CALL = 70 * _WRITING
_EDIT_CALL = EDIT_CALL_CHARS * _WRITING + 150 * _READING
_TOOL_CALL_CHARS, _COMMAND_CHARS, _RECEIPT_CHARS = 60, 130, 300
# Each call bears the tools' descriptions and the rule as if it were the only one of its session.
_TOOL_LIST = 8_000 * (_READING + CACHE_READ_PRICE)
# An agent reads this much at most. It searches anything longer, and reads what it finds.
_LONGEST_READ_CHARS, _SEARCH_CHARS = 100_000, 3_500

WRITES_CODE = "tool IN ('local_code', 'local_refactor', 'local_generate_tests', 'local_batch', 'cover', 'fix')"
_SEARCHES = f"(tool = 'local_find' OR (chars_read > {_LONGEST_READ_CHARS} AND tool != 'local_map'))"
# A batch that is cancelled still leaves a patch.
_OF_USE = "(status = 'ok' OR patch) AND verdict IS NOT 'rejected' AND verdict IS NOT 'rewritten'"
# Also the mark that `apply` of the first release leaves.
_ON_WORD_ALONE = "(verdict IS 'accepted' AND NOT files_kept)"

# Of a batch, not the files that needed no change, or for which no host took a request.
FILES_PROPOSED = """CASE WHEN parts IS NULL THEN max(files_proposed, 1) ELSE (SELECT count(*) FROM json_each(parts)
    WHERE json_extract(value, '$.state') = 'changed'
    OR (json_extract(value, '$.state') = 'failed' AND json_extract(value, '$.host') IS NOT NULL)) END"""
FILES_KEPT = f"""CASE WHEN NOT (patch AND {_OF_USE}) THEN 0
    WHEN {_ON_WORD_ALONE} THEN coalesce(nullif(files_applied, 0), {FILES_PROPOSED}) ELSE files_kept END"""
APPLIED = "(patch AND (files_applied OR verdict IS 'accepted'))"

_SHARE_KEPT = f"1.0 * {FILES_KEPT} / max(files_proposed, coalesce(files, 1))"
_FILES_READ = "coalesce(files, chars_read > 0)"
_READ_ALONE = f"(chars_read * {_LINE_NUMBERS * _READING} + {_FILES_READ} * {_READ_CALL} + (chars_read > 0) * {_TURN})"
NOT_READ = f"""CASE WHEN NOT ({_OF_USE}) THEN 0
    WHEN {WRITES_CODE} THEN {_SHARE_KEPT} * ({_READ_ALONE} + (1 + verified) * {_TURN})
    WHEN tool = 'local_find' AND NOT chars_saved THEN 0
    WHEN {_SEARCHES} THEN min(chars_read, {_SEARCH_CHARS}) * {_READING} + {2 * (_READ_CALL + _TURN)}
    ELSE {_READ_ALONE} + (tool = 'local_map') * {_TURN} END"""
NOT_WRITTEN = f"""CASE WHEN NOT ({_OF_USE}) THEN 0 WHEN tool = 'local_map' THEN chars_saved * {_WRITING}
    WHEN NOT patch THEN 0 WHEN {_ON_WORD_ALONE} THEN chars_saved * {_WRITING} + {_EDIT_CALL}
    ELSE chars_kept * {_WRITING} + edits_kept * {_EDIT_CALL} END"""

_RAN_COMMAND = f"({APPLIED} OR outcome IS 'undone')"
WRITTEN = f"(chars_inline + turns * {_TOOL_CALL_CHARS} + {_RAN_COMMAND} * {_COMMAND_CHARS}) * {_WRITING}"
READ = f"""((chars_returned + {_RAN_COMMAND} * {_RECEIPT_CHARS}) * {_READING}
    + (turns + {_RAN_COMMAND}) * {_TURN} + {_TOOL_LIST})"""
