"""What `gitaudit run` was asked to do."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gitaudit.config.loop_toml import Settings


class Request(NamedTuple):
    names: tuple[str, ...] = ()
    """The tasks to do; none means all."""
    settings: Mapping[str, Any] = {}
    """Overrides for the top level of loop.toml."""
    caps: Mapping[str, Any] = {}
    """Overrides for its [caps] table."""
    branch: str | None = None
    worktree: bool = False
    push: bool = False
    push_kept: bool = False
    unconfined: bool = False
    dry_run: bool = False

    def applied_to(self, settings: Settings) -> Settings:
        """Return the settings of loop.toml with these overrides."""
        # The model and the command in the file are meant for the agent in the file.
        if "agent" in self.settings and self.settings["agent"] != settings.agent:
            settings = settings._replace(command=None, model=None)
        elif "command" in self.settings and "agent" not in self.settings:
            settings = settings._replace(agent=None, model=None)
        return settings._replace(
            **self.settings,
            caps=settings.caps._replace(**self.caps),
            push=settings.push._replace(kept=settings.push.kept or self.push_kept),
        )
