"""The commands for the GPU host."""

import typer

from slm_console.cli import host_models, host_profiles, host_tunnel

commands = typer.Typer()
commands.add_typer(host_profiles.commands, name="host")
commands.add_typer(host_tunnel.commands, name="tunnel")
commands.add_typer(host_models.commands)
