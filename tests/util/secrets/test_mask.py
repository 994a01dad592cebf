import pytest

from gitaudit.util.secrets import mask_secrets
from gitaudit.util.secrets.mask import mask_lines
from tests.support.credentials import GITHUB_TOKEN, private_key


@pytest.mark.parametrize(
    "form",
    [
        *("DB_PASS={}", "MYSQL_PWD={}", "SECRET_KEY_BASE={}", "ENCRYPTION_KEY={}"),
        *("AccountName=a;AccountKey={};", "x-api-key: {}", "//r.example.com/:_authToken={}"),
        *("'password' => '{}'", "<password>{}</password>", '{{\\"token\\":\\"{}\\"}}'),
        *("https://example.com/?a=1&access_token={}&b=2", "redis://:{}@db", "Cookie: {}"),
        *("deploy --token {} now", "curl -s -u ada:{} host", "mysql -u root -p{} app"),
        *("machine a login b password {}", 'api_key: str = "{}"', 'env["API_KEY"] = "{}"'),
        "aws_secret_access_key    = {}",
    ],
)
def test_a_secret_is_masked_by_what_stands_around_it(form):
    assert mask_secrets(form.format("Plum7tree41x")) == form.format("[masked]")


@pytest.mark.parametrize(
    "text",
    [
        "max_tokens=10000000",
        "token = sha256sum(text)",
        "FAILED tests/test_token.py::test_expiry_after_24h",
        "src/auth/token.ts:120:15: error",
        "password_file: /run/secrets/db1",
        "cache_key = 'user-2027-01'",
        "Bearer authentication-scheme is supported",
    ],
)
def test_ordinary_output_is_left_alone(text):
    assert mask_secrets(text) == text


def test_a_key_is_masked_even_if_its_end_is_cut_off():
    key = private_key()
    assert mask_secrets(f"a\n{key}b") == "a\n[masked]\nb"
    assert mask_secrets(f"a\n{key[:150]}") == "a\n[masked]"


def test_masking_lines_keeps_their_number():
    key = [f"+{line}" for line in private_key().splitlines()]
    masked = mask_lines([" a", *key, f"+{GITHUB_TOKEN} b"])
    assert masked == [" a", "+[masked]", *["[masked]"] * (len(key) - 1), "+[masked] b"]
