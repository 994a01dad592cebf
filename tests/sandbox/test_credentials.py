import pytest

from gitaudit.sandbox.credentials import without_credentials

CASES = {
    ".npmrc": (
        "@passport:registry=https://auth.example:8080/\n//r.example/:_authToken=SECRET\n"
        "_auth = SECRET\n//r.example/:_password=SECRET\n; old: SECRET\nSECRET\nkey=SECRET\n",
        "@passport:registry=https://auth.example:8080/\n",
    ),
    ".yarnrc": ('"//r.example/:_authToken" "SECRET"\nstrict-ssl true\n', "strict-ssl true\n"),
    ".yarnrc.yml": (
        "npmScopes:\n  a:\n    npmAuthToken: >-\n      SECRET\n    npmAuthIdent: SECRET\n"
        "    npmAlwaysAuth: true\n",
        "npmScopes:\n  a:\n    npmAlwaysAuth: true\n",
    ),
    "pip.conf": (
        "\ufeff[global]\r\nextra-index-url =\r\n  https://me:SEC@RET@a.example/simple\r\n"
        "  https://SECRET@b.example/\r\n",
        "[global]\r\nextra-index-url =\r\n  https://a.example/simple\r\n  https://b.example/\r\n",
    ),
    "config.toml": (
        '[registries.token]\nindex = "ssh://git@a.example/i"\nTOKEN = """\nSECRET\n"""\n'
        'other = { url = "x", token = "SECRET" }\nsecret = [\n"SECRET",\n]\njobs = 2\n',
        '[registries.token]\nindex = "ssh://git@a.example/i"\njobs = 2\n',
    ),
    ".gitconfig": (
        '[credential]\n\thelper = "!echo \\\nSECRET"\n[sendemail]\n\tsmtpPass = SECRET\n'
        '[branch "fix-token"]\n\tmerge = refs/heads/fix-token\n'
        "[http] extraHeader = SECRET\n\ta = b\n",
        '[credential]\n[sendemail]\n[branch "fix-token"]\n\tmerge = refs/heads/fix-token\n'
        "[http]\n\ta = b\n",
    ),
    ".condarc": (
        "channels:\n  - https://a.example/t/ab-SECRET-0123456789/main\n",
        "channels:\n  - https://a.example/main\n",
    ),
    "gradle.properties": (
        "org.gradle.caching=true\nnexusLogin=SECRET\nsystemProp.http.proxyPassword=SECRET\n",
        "org.gradle.caching=true\n",
    ),
    ".bundle/config": (
        '---\nBUNDLE_JOBS: "4"\nBUNDLE_GEMS__EXAMPLE__COM: "me:SECRET"\n',
        '---\nBUNDLE_JOBS: "4"\n',
    ),
    "settings.xml": (
        '<settings xmlns="urn:maven"><!-- SECRET --><servers><server><id>a</id>'
        "<password>SECRET</password></server></servers><url>https://me:SECRET@a.example</url>"
        "<properties><sonar.token>SECRET</sonar.token></properties></settings>",
        "<settings><url>https://a.example</url><properties /></settings>",
    ),
    "NuGet.Config": (
        "<c><packageSourceCredentials>SECRET</packageSourceCredentials>"
        '<add key="http_proxy.password" value="SECRET" /><add key="a" /></c>',
        '<c><add key="a" /></c>',
    ),
    "broken.xml": ("<settings><password>SECRET", ""),
}


@pytest.mark.parametrize("name", CASES)
def test_a_copy_keeps_the_settings_and_loses_the_logins(name):
    original, cleaned = CASES[name]
    assert without_credentials(f"/home/{name}", original.encode()).decode() == cleaned


def test_a_token_of_a_known_shape_goes_under_any_name():
    token = "ghp_" + "aB3dE6gH9" * 4
    key = "-----BEGIN PRIVATE KEY-----\nSECRET\n-----END PRIVATE KEY-----"
    text = f'[env]\nCI = "{token}"\nTLS = {key}\n[url "{token}"]\na = 1\n'
    assert without_credentials("config", text.encode()) == b"[env]\n[withheld]\na = 1\n"
    assert without_credentials("a.xml", f"<a><b>{token}</b></a>".encode()) == b"<a />"
