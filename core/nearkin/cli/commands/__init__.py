"""One module per family of commands. Each has a `commands = typer.Typer()`, which the app mounts."""
