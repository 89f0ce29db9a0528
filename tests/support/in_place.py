"""What the comments and annotations kinds make of an answer, without a host."""

from local_coding_slm.calls.inputs import Source
from local_coding_slm.jobs.files import JobFile, Terms
from local_coding_slm.jobs.job import Candidate, Reply


def answered(kind_class, path, text, answer, *, is_cut=False, selection=(), **terms):
    """The file and each unit's verdict. `answer` is for every unit, or by a unit's name for those that are asked."""
    kind, source = kind_class(Terms("Do it.", **terms)), Source(path, text, inline=False, selection=selection)
    file, verdicts = JobFile(source, path, source), {}
    for unit, verdict in kind.units(file).items():
        said = answer if isinstance(answer, str) else answer.get(unit.name)
        if verdict is None and said is not None:
            assert kind.prompt([unit], 4096, []).max_tokens > 0
            verdicts[unit] = kind.read([unit], Reply(said, is_cut))[0]
        else:
            verdicts[unit] = verdict
    good = [(unit, verdict) for unit, verdict in verdicts.items() if isinstance(verdict, Candidate)]
    assembled = kind.assemble(file, good) if good else None
    verdicts |= assembled.refused if assembled else {}
    return assembled.text if assembled else text, {unit.name: verdict for unit, verdict in verdicts.items()}
