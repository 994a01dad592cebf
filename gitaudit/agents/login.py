"""What an agent needs to reach its model: variables, files and hosts, a cloud's among them."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from gitaudit.agents.fields import read_lines

Environment = Mapping[str, str]
_URL = re.compile(r"https?://([^/]*@)?(?P<host>(localhost|[\w-]+(\.[\w-]+)+)(:\d+)?)(/|$)")


class Login(NamedTuple):
    """Paths are written as in `Adapter.state`."""

    variables: tuple[str, ...] = ()
    """Names, or patterns such as `AWS_*`. A file that one of them names is part of the login."""
    hosts: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()
    """Files outside the agent's state. They stay read-only even inside `writable`."""
    writable: tuple[str, ...] = ()
    """Folders that are written when the login is renewed."""

    def plus(self, other: "Login") -> "Login":
        return Login(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))


def aws_login(environ: Environment) -> Login:
    """Return the login to Amazon Bedrock."""
    config = read_text(Path(environ.get("AWS_CONFIG_FILE") or os.path.expanduser("~/.aws/config")))
    regions = {"us-east-1", *re.findall(r"(?m)^(?:sso_)?region *= *([\w-]+)", config)}
    regions |= {value for name, value in environ.items() if re.search("AWS_.*REGION$", name)}
    services = ("bedrock", "bedrock-runtime", "sts", "oidc", "portal.sso")
    hosts = ["sts.amazonaws.com"]
    for region in sorted(filter(None, regions)):
        hosts += [f"{service}.{region}.amazonaws.com" for service in services]
        hosts.append(f"bedrock-mantle.{region}.api.aws")
    if environ.get("AWS_BEARER_TOKEN_BEDROCK"):  # which opens nothing else of the account
        return Login(("AWS_BEARER_TOKEN_BEDROCK",), tuple(hosts), ("~/.aws/config",))
    return Login(
        variables=("AWS_*",),
        hosts=tuple(hosts),
        readable=("~/.aws/config", "~/.aws/credentials"),
        writable=("~/.aws/sso/cache", "~/.aws/cli/cache", "~/.aws/login/cache"),
    )


def google_login(environ: Environment) -> Login:
    """Return the login to Google's Vertex AI."""
    names = "CLOUD_ML_REGION|VERTEX_REGION_.*|GOOGLE_(CLOUD|VERTEX)_LOCATION"
    regions = {value for name, value in environ.items() if value and re.fullmatch(names, name)}
    services = [f"{region}-aiplatform" for region in sorted({"us-central1", "us-east5", *regions})]
    services += ["aiplatform", "aiplatform.us.rep", "aiplatform.eu.rep"]
    services += ["oauth2", "sts", "iamcredentials"]
    return Login(
        variables=("GOOGLE_APPLICATION_CREDENTIALS",),
        hosts=tuple(f"{service}.googleapis.com" for service in services),
        readable=("${CLOUDSDK_CONFIG:-~/.config/gcloud}/application_default_credentials.json",),
    )


def azure_login() -> Login:
    """Return the login to Azure through Entra ID, which is used where there is no API key."""
    folder = "${AZURE_CONFIG_DIR:-~/.azure}"
    return Login(
        variables=("AZURE_CLIENT_*", "AZURE_FEDERATED_TOKEN_FILE"),
        hosts=("login.microsoftonline.com",),
        readable=tuple(f"{folder}/{name}" for name in ("config", "cliextensions", "bin")),
        writable=(folder,),
    )


def hosts_of(urls: Iterable[object]) -> tuple[str, ...]:
    """Return the host of each URL, with its port if it names one. What is no URL is left out."""
    found = (_URL.match(str(url).lower()) for url in urls)
    return tuple(url["host"] for url in found if url)


def is_on(environ: Environment, name: str) -> bool:
    return environ.get(name, "").lower() in ("1", "true", "yes", "on")


def read_text(path: Path) -> str:
    """Return the text of a settings file, or "" if it cannot be read."""
    return b"".join(read_lines(path)).decode("utf-8-sig", "replace")
