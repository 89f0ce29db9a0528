"""`host`."""

from typing import TYPE_CHECKING, Annotated

import typer

from local_coding_slm import PRODUCT
from local_coding_slm.errors import Code, SlmError
from slm_console.cli.host.options import Name, ProfileOptions, with_profile_options
from slm_console.cli.host.printing import print_steps, print_warnings
from slm_console.cli.output import JsonFlag, print_json, print_table, say

if TYPE_CHECKING:
    from slm_console.hosts.profiles import HostProfile

commands = typer.Typer(help="Add, choose and inspect GPU hosts.", no_args_is_help=True)


@commands.command()
@with_profile_options
def add(
    options: ProfileOptions,
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="Default: after its SSH alias.")] = None,
    external_forward: Annotated[bool, typer.Option("--external-forward", help="You run `ssh -N -L`.")] = False,
    use_now: Annotated[bool, typer.Option("--use", help="Use it at once, even if another is in use.")] = False,
) -> None:
    """Add a host, and find out its server and models. If no host is in use yet, this one is."""
    import asyncio

    from local_coding_slm.config.settings import load_settings
    from slm_console.hosts.choosing import chosen_name, host_warnings, kind_of_url
    from slm_console.hosts.discovery import add_discovered

    url, ssh_only = options.url, (options.local_port, options.remote_port, options.ssh_config, external_forward or None)
    if (options.ssh is None) == (url is None) or (url is not None and set(ssh_only) != {None}):
        message = "A host takes either --ssh, with its ports and options, or --url."
        raise SlmError(
            Code.INVALID_INPUT, message, f"For example: `{PRODUCT} host add {name or 'NAME'} --ssh user@<host>`."
        )
    kind = kind_of_url(url) if url is not None else "external" if external_forward else "ssh"
    settings = load_settings()
    fields = options.profile_fields() | {"kind": kind} | ({} if name is None else {"name": name})
    profile, found = asyncio.run(add_discovered(settings, fields))
    name = profile.name
    say("\n".join([f"Added {name}.", *found]))
    if profile.backend != "ollama" and not profile.over_ssh:
        say(f"Fast is {profile.fast_model}, and strong is {profile.strong_model}.")
    _print_lan_steps(profile)
    if use_now or chosen_name(settings) is None:
        use([name])
    else:
        print_warnings(host_warnings(profile))
        both = " ".join([*(host.host_name for host in settings.each_host() if host.host_name), name])
        say(f"Next: `{PRODUCT} host use {name}`, or `{PRODUCT} host use {both}` to use them together.")


@commands.command()
@with_profile_options
def edit(options: ProfileOptions, name: Name) -> None:
    """Change a host. `--vram 0` leaves the VRAM to the probes again."""
    from local_coding_slm.config.settings import load_settings
    from slm_console.hosts.choosing import edit_host, kind_of_url
    from slm_console.hosts.profiles import find_profile

    changes = options.profile_fields()
    if options.url is not None:
        changes["kind"] = kind_of_url(options.url)
    if options.vram_gib == 0:
        changes["vram_gib"] = None
    if not changes:
        raise SlmError(Code.INVALID_INPUT, "No change was given.", f"See `{PRODUCT} host edit --help`.")
    settings = load_settings()
    print_warnings(edit_host(settings, name, changes))
    say(f"Changed {name}.")
    if options.url:
        _print_lan_steps(find_profile(settings.folders, name))


@commands.command()
def rename(name: Name, new_name: Annotated[str, typer.Argument(metavar="NEW", help="Its new name.")]) -> None:
    """Give a host another name. Its earlier calls and results stay filed under the old one."""
    from local_coding_slm.config.settings import load_settings
    from slm_console.hosts.choosing import rename_host

    print_warnings(rename_host(load_settings(), name, new_name))
    say(f"{name} is now {new_name}.")


@commands.command("list")
def list_hosts(as_json: JsonFlag = False) -> None:
    """List the hosts. A star marks those in use."""
    from local_coding_slm.config.settings import load_settings
    from slm_console.hosts.choosing import override_warning
    from slm_console.hosts.profiles import KIND_WORDS, load_profiles, profiles_in_use

    settings = load_settings()
    hosts, active = load_profiles(settings.folders), profiles_in_use(settings)
    print_warnings([override_warning(settings)])
    if as_json:
        print_json([_listed(host) | {"active": host in active} for host in hosts])
    elif not hosts:
        say(f"No hosts yet. Add one: `{PRODUCT} host add NAME --ssh user@<host>`.")
    else:
        rows = [("", "NAME", "KIND", "SSH", "URL", "FAST", "STRONG", "CONTEXT", "BACKEND", "SLOTS")]
        for host in hosts:
            way = (KIND_WORDS[host.kind], host.ssh or "-", host.base_url)
            models = (
                "-" if host.only == "strong" else host.fast_model,
                "-" if host.only == "fast" else host.strong_model,
            )
            serving = (f"{host.num_ctx}" if host.backend == "ollama" else "its own", host.backend, f"{host.slots or 1}")
            rows.append(("*" * (host in active), host.name, *way, *models, *serving))
        print_table(rows)


@commands.command()
def use(names: Annotated[list[str], typer.Argument(metavar="NAME", help="As in `host list`.")]) -> None:
    """Point the servers at one host or several. Running ones follow at their next call."""
    from local_coding_slm.config.settings import load_settings
    from slm_console.hosts.choosing import use_host
    from slm_console.hosts.guide import forward_by_hand
    from slm_console.hosts.profiles import find_profile

    settings = load_settings()
    print_warnings(use_host(settings, *names))
    profiles = [find_profile(settings.folders, name) for name in dict.fromkeys(names)]
    for profile in profiles:
        say(f"Using {profile.name} at {profile.base_url}.")
    forwards = [
        f"{PRODUCT} tunnel up" if host.kind == "ssh" else forward_by_hand(host) for host in profiles if host.ssh
    ]
    for command in dict.fromkeys(forwards):
        say(f"Next: `{command}`.")


@commands.command()
def remove(name: Name) -> None:
    """Forget a host, and stop its forward."""
    from local_coding_slm.config.settings import load_settings
    from slm_console.hosts.choosing import remove_host
    from slm_console.hosts.profiles import find_profile

    settings = load_settings()
    url = find_profile(settings.folders, name).base_url
    dropped = remove_host(settings, name)
    say(f"Removed {name}.")
    if dropped:
        say(f"OLLAMA_BASE_URL={url} is dropped from your settings, and what the host replaced is back.")


def _print_lan_steps(profile: "HostProfile") -> None:
    from local_coding_slm.guard.url import check_base_url
    from slm_console.hosts.guide import lan_steps

    if profile.kind == "lan":
        print_steps(lan_steps(check_base_url(profile.base_url), ollama=profile.backend == "ollama"))


def _listed(host: "HostProfile") -> dict[str, object]:
    return host.model_dump() | {"url": host.base_url, "serves": host.only or "both"}
