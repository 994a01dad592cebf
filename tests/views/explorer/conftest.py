from tests.support.reviewed import no_agent_or_clipboard, shop

__all__ = ["no_agent_or_clipboard", "shop"]
