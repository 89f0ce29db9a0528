"""The commands for saved patches."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from local_coding_slm.errors import Code, SlmError
from slm_console.cli.output import JsonFlag, print_error, print_json, print_table, say, warn
from slm_console.cli.sandbox_options import AllowNetwork, AllowWrite, NoSandbox, allowances_of

if TYPE_CHECKING:
    from local_coding_slm.journal.records import Call
    from local_coding_slm.patches.patch import Patch
    from local_coding_slm.patches.store import PatchStore

commands = typer.Typer()

PatchId = Annotated[str, typer.Argument(metavar="ID", help="The patch's id, from the reply or from `patches`.")]


@commands.command()
def patches(
    patch_id: Annotated[str | None, typer.Argument(metavar="ID", help="Show this patch.")] = None,
    wait: Annotated[bool, typer.Option("--wait", help="First wait until the patch is made.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """List this project's saved patches, or show one."""
    from local_coding_slm.patches.follow_up import as_found
    from slm_console.cli.patch_views import next_steps, patch_fields, patch_lines, patch_row

    if wait and patch_id is None:
        raise typer.BadParameter("it needs the id of the patch to wait for.", param_hint="--wait")
    with _store() as store:
        if patch_id is None:
            found = [as_found(store, patch) for patch in store.patches(Path.cwd())]
            if as_json:
                print_json([patch_fields(store, patch) for patch in found])
            elif found:
                print_table([("ID", "STATE", "SAVED", "FILES", "TASK"), *map(patch_row, found)])
            else:
                say("This project has no saved patches. An agent gets one with `save: true`, and you with `batch`.")
            return
        while wait and _is_under_way(store, patch_id):
            time.sleep(0.2)
        patch = as_found(store, _made(store, patch_id))
        if as_json:
            print_json(patch_fields(store, patch))
        else:
            say("\n".join(patch_lines(store, patch, brief=wait)))
            if wait and patch.state == "saved":
                say("\n".join(next_steps(patch)))


@commands.command()
def apply(
    patch_id: PatchId,
    only: Annotated[list[str] | None, typer.Option(metavar="PATH", help="This file or folder; repeatable.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Apply a held patch, which does not parse.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Apply a saved patch: every file, or none."""
    from local_coding_slm.patches.apply import apply_patch
    from slm_console.cli.patch_views import applied_lines

    with _store() as store:
        done = apply_patch(store, patch_id, only=only or (), force=force, cwd=Path.cwd())
    if as_json:
        print_json({"id": patch_id, "applied": done.paths, "removed": done.removed, "workspace": done.folder})
    else:
        say("\n".join(applied_lines(done)))


@commands.command()
def verify(
    patch_id: PatchId,
    run: Annotated[str, typer.Option(metavar="CMD", help="The check. With {file} in it, it runs for each file.")],
    prove: Annotated[bool, typer.Option("--prove", help="Count the planted bugs that new tests catch.")] = False,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", min=0.1, help="For one run of the check.")] = 600,
    allow_network: AllowNetwork = False,
    allow_write: AllowWrite = None,
    no_sandbox: NoSandbox = False,
    as_json: JsonFlag = False,
) -> None:
    """Check a patch in a sandbox, and apply what passes.

    Exit 0: all of it is in and passes. 3: a part is in and passes. 1: nothing is in.
    """
    from slm_console.verify.verification import verify_patch

    progress = warn if sys.stderr.isatty() else None
    allowances = allowances_of(allow_network, allow_write, no_sandbox)
    with _store() as store:
        receipt = verify_patch(
            store,
            patch_id,
            run,
            timeout=timeout,
            prove=prove,
            allowances=allowances,
            cwd=Path.cwd(),
            on_progress=progress,
        )
        store.keep_receipt(patch_id, receipt.lines())
    if as_json:
        print_json(receipt.as_json())
    else:
        say("\n".join(receipt.lines()))
    raise typer.Exit(receipt.exit_code)


@commands.command()
def undo(patch_id: PatchId, as_json: JsonFlag = False) -> None:
    """Take an applied patch back: every file, or none."""
    from local_coding_slm.patches.apply import undo_patch
    from slm_console.display import some_of

    with _store() as store:
        done = undo_patch(store, patch_id, cwd=Path.cwd())
    if as_json:
        print_json({"id": patch_id, "undone": done.paths, "workspace": done.folder})
    else:
        say(f"Undone: {some_of(done.paths)}")


@contextmanager
def _store() -> Iterator["PatchStore"]:
    """A patch that is refused ends the command with 1, since the command itself was used rightly."""
    from local_coding_slm.config.settings import load_folders
    from local_coding_slm.patches.store import PatchStore

    store = PatchStore(load_folders().state, Path.cwd())
    try:
        yield store
    except SlmError as refusal:
        print_error(refusal)
        raise typer.Exit(1) from None


def _is_under_way(store: "PatchStore", patch_id: str) -> bool:
    return store.is_being_made(patch_id) or bool((call := _call(store, patch_id)) and call.is_open)


def _made(store: "PatchStore", patch_id: str) -> "Patch":
    try:
        return store.load_when_made(patch_id)
    except SlmError as error:
        call = _call(store, patch_id) if error.code is Code.FILE_NOT_FOUND else None
        if call is None or call.patch:
            raise
        reason = (call.no_patch or call.message or f"its status is {call.status}").removesuffix(".")
        raise SlmError(error.code, f"Call {patch_id} made no patch: {reason}.", "`log` shows the call.") from None


def _call(store: "PatchStore", call_id: str) -> "Call | None":
    from local_coding_slm.journal.reader import Journal

    with suppress(SlmError), Journal(store.state_dir) as journal:
        # Otherwise the call of a server that was killed would stay open for ever.
        journal.sweep()
        return journal.call(call_id)
    return None
