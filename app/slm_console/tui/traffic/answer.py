"""The model's answer: as it is written, as this console saw it, or as it was captured."""

from collections.abc import Sequence

from textual.content import Content

from local_coding_slm.journal.records import Call
from local_coding_slm.live.events import News
from slm_console.display import one_line
from slm_console.monitoring.live import speed_of
from slm_console.tui.base import ConsoleBase
from slm_console.tui.call_row import speed, whole_seconds
from slm_console.tui.highlighting import Highlighted
from slm_console.tui.marks import DOT, QUIET, counted, ending, mark
from slm_console.tui.widgets.panel import entitle
from slm_console.tui.widgets.prose import Prose

_SILENT_SECONDS = 5
NOT_SEEN = "This console was not watching when the answer was written. C keeps the answers from now on."


class AnswerPane(Prose):
    # A scrollbar that came and went with each answer would lay the screen out again each time.
    DEFAULT_CSS = "AnswerPane { overflow-y: scroll; }"
    _subject: object = None
    _shown: object = None

    def show_answer(self, ui: ConsoleBase, subject: object, above: Sequence[Content], text: str, path: str) -> None:
        """`subject` tells a text that has grown from another text."""
        shown = subject, [line.plain for line in above], text, ui.mask
        if shown == self._shown:
            return
        if subject != self._subject:
            self.start_over()
        self._subject, self._shown = subject, shown
        notes = [part for line in above for part in line.expand_tabs(4).split("\n")]
        code = Highlighted.answer(ui.shown(text), path)
        self.show_text(
            [*(line.plain for line in notes), *code.lines],
            lambda number: notes[number] if number < len(notes) else code.line(number - len(notes)),
            grows=any((answer.call, answer.number) == subject for answer in ui.seen.writing()),
        )

    def name_answer(self, ui: ConsoleBase, answer: News | None, which: str = "") -> None:
        if answer is None:
            entitle(self, Content("Answer"))
            return
        figures = [counted(answer.tokens, "token")] if answer.tokens else []
        figures += [f"{speed(rate)} tokens/s"] if (rate := speed_of(answer)) else []
        where, room = f"{answer.model} on {answer.host.removeprefix('http://')}", self.size.width - 4
        path = ending(ui.text(one_line(answer.path)), max(room - len(which) - 3 * bool(which), 8)).plain
        source = [which, path, where * (len(which + path + where) + 6 <= room or not path)]
        entitle(
            self,
            DOT.join([_state(ui, answer), *(Content.styled(each, "not bold $text") for each in figures)]),
            ui.text(one_line(" · ".join(filter(None, source))), QUIET),
        )


def why_no_answer(call: Call) -> str:
    if call.status == "queued":
        return "The call waits for a free slot."
    if call.is_open:
        return "No text yet."
    return NOT_SEEN if call.answer_tokens or call.first_token_ms is not None else "The model wrote nothing."


def _state(ui: ConsoleBase, answer: News) -> Content:
    if answer.state != "writing":
        return Content("Answer") if answer.state == "whole" else mark("fail", "broke off")
    silence = ui.seen.silence(answer)
    waited = whole_seconds(silence)
    if not answer.tokens:
        return mark("running", f"loading, or reading the prompt, for {waited}")
    if silence >= _SILENT_SECONDS:
        return mark("warn", f"no token for {waited}")
    return mark("running", "writing" if answer.text else "thinking")
