import pytest

from gitaudit.util.secrets import secret_variables
from gitaudit.util.secrets.known import secrets_in_environment, secrets_in_file
from tests.support.credentials import GITHUB_TOKEN, token

VALUE = "plum-Tree-41"
HEX = token(32, alphabet="0123456789abcdef")


@pytest.mark.parametrize(
    "name",
    [
        *("GH_TOKEN", "DB_PASS", "MYSQL_PWD", "PGPASSWORD", "SECRET_KEY_BASE", "STRIPE_KEY"),
        *("AWS_SECRET_ACCESS_KEY", "AWS_BEARER_TOKEN_BEDROCK", "TF_TOKEN_app_terraform_io"),
        *("npm_config__authToken", "OPENAI_APIKEY", "API_KEY_2", "AZURE_DEVOPS_EXT_PAT"),
        *("COMPOSER_AUTH", "BW_SESSION", "ORG_GRADLE_PROJECT_signingPassword", "SSHPASS"),
    ],
)
def test_a_variable_is_secret_by_its_name(name):
    assert secret_variables({name: VALUE}) == {name}


@pytest.mark.parametrize(
    "value",
    [
        GITHUB_TOKEN,
        "postgres://app:postgres@db/app",
        "redis://:p@ss@db",
        f"https://{token(32)}@errors.example.com/1",
        f"https://example.com/hook?access_token={token(20)}",
        f"Authorization: Bearer {token(30)}",
        f'{{"auths": {{"example.com": {{"auth": "{token(24)}"}}}}}}',
        f"Server=db;Password={token(10)}1;",
    ],
)
def test_a_variable_is_secret_by_its_value(value):
    assert secret_variables({"SETTING": value}) == {"SETTING"}


@pytest.mark.parametrize("name", ["DEPLOY_HOOK", "HEALTHCHECK_URL", "ETH_RPC_URL"])
def test_a_webhook_is_secret_if_its_address_has_a_key(name):
    assert secret_variables({name: f"https://example.com/v1/{token(32)}"}) == {name}
    assert secret_variables({name: "https://example.com/v1/payment-notifications"}) == set()


def test_ordinary_variables_are_not_secret():
    ordinary = {
        "PATH": f"/opt/token:/nix/store/{token(32)}-python3/bin",
        "PWD": "/home/ada/secrets",
        "SSH_AUTH_SOCK": f"/tmp/ssh-{token(12)}/agent.1",
        "SSH_ASKPASS": "ksshaskpass",
        "GOOGLE_APPLICATION_CREDENTIALS": "/home/ada/key.json",
        "DATABASE_URL": "postgres://app@db:5432/app",
        "REMOTE_URL": "ssh://git@example.com:22/a@b",
        "TOKEN_URL": "https://example.com/oauth/token",
        "ANTHROPIC_BASE_URL": f"https://gateway.example.com/v1/{token(32)}/anthropic",
        "TOKENIZERS_PARALLELISM": "false",
        "MAX_TOKENS": "4096",
        "TOKEN_LIMIT": "4096",
        "USE_TOKEN": "true",
        "PASSWORD_STORE_DIR": "store",
        "GIT_CONFIG_KEY_0": "safe.directory",
        "GIT_AUTHOR_NAME": "Ada",
        "STRIPE_PUBLISHABLE_KEY": f"pk_live_{token(24)}",
        "DESKTOP_SESSION": "gnome",
        "LS_COLORS": "rs=0:di=01;34:*.key=00;90:",
        "GITHUB_SHA": token(40, alphabet="0123456789abcdef"),
        "EMPTY_TOKEN": "",
    }
    assert secret_variables(ordinary) == set()


@pytest.mark.parametrize(
    "value",
    [
        *("x7#kq2", "postgres", "development", "password123", "dev-secret-key", "changeme-now"),
        *("your-api-key-here", "<paste the token>", "${OTHER_TOKEN}", "xxxxxxxxxxxx", "./a/key"),
    ],
)
def test_a_short_value_a_word_or_a_placeholder_is_not_guarded(value):
    assert secrets_in_environment({"A_TOKEN": value}) == {}
    assert secrets_in_file(".env", f"A_TOKEN={value}\n") == {}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".env", f"PORT=80000000\nDB_PASS={VALUE} # staging\n"),
        (".envrc", f"export STRIPE_KEY='{VALUE}'\n"),
        (".env", f"DATABASE_URL=postgres://app:{VALUE}@db/app\n"),
        (".npmrc", f"//registry.example.com/:_authToken={VALUE}\n"),
        (".netrc", f"machine example.com login ada password {VALUE}\n"),
        ("secrets.yml", f"production:\n  secret_key_base: {VALUE}\n"),
        ("local.json", f'{{"key": "blue-and-green", "clientSecret": "{VALUE}", "id": "x"}}'),
        ("local.json", f'{{"port":80,"hosts":[1],"password":"{VALUE}"}}'),
        ("settings.py", f'SECRET_KEY = "{VALUE}"\nAPI_TOKEN = os.environ["A_1_TOKEN"]\n'),
    ],
)
def test_the_secret_in_a_settings_file(name, text):
    assert list(secrets_in_file(name, text)) == [VALUE]


def test_a_password_in_an_address_is_named_after_its_setting():
    assert secrets_in_file(".env", f"A=b\nDB_URL=mysql://a:{VALUE}@db\nC=d") == {VALUE: "DB_URL"}


def test_a_file_that_is_one_key():
    assert list(secrets_in_file("master.key", f"{token(32)}\n")) == [token(32)]
    assert secrets_in_file("build.conf", f"{token(32)}\n") == {}


@pytest.mark.parametrize(
    "line",
    [
        *("GOOGLE_APPLICATION_CREDENTIALS=service-account.json", "TLS_KEY=certs/localhost"),
        *("JWT_PRIVATE_KEY=keys/jwt-private.pem", "DEPLOY_KEY=$HOME/.ssh/id_ed25519"),
        *("SIGNING_KEY=C:\\keys\\app.pfx", "APPLE_AUTH_KEY=AuthKey_7XK2Q9ZB4M.p8"),
        *("SORT_KEY=created_at", "CACHE_KEY=user-profile-v2", "PARTITION_KEY=tenantId"),
        *("ROUTING_KEY=orders.created", "HEADER_KEY=X-Request-Id", "S3_KEY=uploads/avatars/"),
        *("PASSWORD_HASHER=argon2id", "PASSWORD_ENCODER=pbkdf2_sha256", "TOKEN_SYMBOL=wrapped-eth"),
        *("JWT_TOKEN_EXPIRES_IN=604800000", "PASSWORD_RESET_LINK=http://localhost:3000/reset"),
        "DB_PASSWORD=op://staging/database/password",
    ],
)
def test_a_files_name_or_a_name_in_code_is_not_guarded(line):
    assert secrets_in_file(".env", line) == secrets_in_environment(dict([line.split("=")])) == {}


@pytest.mark.parametrize(
    "line",
    [
        *(
            f"{name}=correct-horse-battery"
            for name in (
                *("DB_PASSWORD", "DB_PASSWORD_BILLING", "SMTP_PASS", "SECRET_KEY", "WIFI_KEY"),
                *("JWT_SECRET_REFRESH", "ENCRYPTION_KEY", "API_KEY", "API_TOKEN_STAGING"),
            )
        ),
        *("MEILI_KEY=correct-horse-battery-staple", f"CACHE_KEY={token(20)}"),
        *("MAPS_KEY=qzkvhwtrxbnmpdjf", "DB_PASSWORD=correct/horse.battery"),
    ],
)
def test_a_phrase_or_a_random_value_is_guarded(line):
    name, value = line.split("=")
    assert secrets_in_file(".env", line)[value] == name
    assert secrets_in_environment({name: value})[value] == name


@pytest.mark.parametrize(
    "value",
    [f"[{token(16)}", f"{{{token(16)}", f"[{token(16)}]", f"<{token(16)}>", f"K7x({token(9)})q"],
)
def test_a_password_may_hold_brackets(value):
    assert secrets_in_file(".env", f"DB_PASSWORD={value} # staging\nA=b\n")[value] == "DB_PASSWORD"


@pytest.mark.parametrize(
    ("line", "form"),
    [
        ("DATABASE_URL=postgres://app:plum%40Tree-41@db/app", "plum@Tree-41"),
        ("DB_PASSWORD=plum@Tree/41", "plum%40Tree%2F41"),
        ('DB_PASSWORD="plum\\"Tree-41"', 'plum"Tree-41'),
        (f"CHAT_URL=https://chat.example.com/in/{token(20)}?v=2", token(20)),
        (f"PING_URL=https://example.com/{HEX}", HEX),
    ],
)
def test_a_secret_is_known_in_the_form_that_code_would_hold(line, form):
    name, value = line.split("=", 1)
    assert secrets_in_file(".env", line)[form] == name
    assert secrets_in_environment({name: value.removeprefix('"').removesuffix('"')})[form] == name


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("compose.yml", "secrets: [db_password]\ntoken: [first-one, second-one]\n"),
        ("config.php", "$hidden = ['password', 'remember_token'];\n"),
        (".env", f"ISSUER=https://example.com/{HEX}/v2\nDB_PASSWORD=[YOUR_DB_PW_2024]\n"),
        (".env", f"NEXT_PUBLIC_FORM=https://example.com/f/{token(20)}\n"),
        (".env", "WEBHOOK_URL=https://example.com/api/payment-notifications\n"),
        ("pages.json", f'{{"link": "https://example.com/p/{token(20)}"}}'),
        ("secrets.py", "from local import *\n"),
        (".secrets", "REGION=eu-west-1\n"),
        (".pgpass", "# host:port:database:user:the-password-9\ndb:5432:app:app:postgres\n"),
    ],
)
def test_what_only_stands_near_a_secret_is_not_guarded(name, text):
    assert secrets_in_file(name, text) == {}
