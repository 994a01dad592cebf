"""`gitaudit completion`."""

import click
from click.shell_completion import get_completion_class


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the completion script for a shell.

    Save it, and source it from the shell's start-up file: for zsh, after `compinit`. For fish,
    save it as ~/.config/fish/completions/gitaudit.fish.

    \b
    Example:
      gitaudit completion bash > ~/.gitaudit-completion.bash
      echo '. ~/.gitaudit-completion.bash' >> ~/.bashrc
    """
    completion = get_completion_class(shell)
    assert completion
    click.echo(
        completion(context.find_root().command, {}, "gitaudit", "_GITAUDIT_COMPLETE").source()
    )
