"""The dashboard's addresses. Each carries the token: a cookie would go to every loopback port."""

from urllib.parse import quote, urlencode


class Urls:
    def __init__(self, token: str) -> None:
        self.token = token

    def __call__(self, path: str, **query: object) -> str:
        """Return the URL of a path, with those of the query's values that are set."""
        given = {name: value for name, value in query.items() if value}
        return f"{quote(path)}?{urlencode({**given, 'token': self.token})}"

    def record(self, address: str) -> str:
        """Return the page of a run, or of an iteration."""
        return self(f"/runs/{address}")

    def transcript(self, address: str) -> str:
        return self(f"/transcripts/{address}")

    def screenshot(self, address: str, number: int) -> str:
        return self(f"/screenshots/{address}/{number}")
