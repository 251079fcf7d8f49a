"""Django settings, from the environment or `.env`. None is needed to start."""

import os
from pathlib import Path
from typing import Any

import dj_database_url
from dotenv import load_dotenv

from project.keys import stored_key

load_dotenv(os.environ.get("COUNTERSIGN_ENV_FILE", ".env"))


def env(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def env_list(name: str) -> list[str]:
    return [part.strip() for part in env(name).split(",") if part.strip()]


PACKAGE = Path(__file__).resolve().parent
# A wheel carries templates, styles and translations inside the package; a checkout has them beside it.
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

COUNTERSIGN_HOME = Path(env("COUNTERSIGN_HOME", "~/.countersign")).expanduser().resolve()
COUNTERSIGN_HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
COUNTERSIGN_URL = env("COUNTERSIGN_URL", "http://127.0.0.1:8000").rstrip("/")
COUNTERSIGN_WORKFLOWS = env_list("COUNTERSIGN_WORKFLOWS")
COUNTERSIGN_LEASE_SECONDS = float(env("COUNTERSIGN_LEASE_SECONDS", "30"))
COUNTERSIGN_MODEL = env("COUNTERSIGN_MODEL", "claude-opus-5-5")
COUNTERSIGN_SIGNING_KEY = env("COUNTERSIGN_SIGNING_KEY") or stored_key(COUNTERSIGN_HOME / "signing.key")
SECRET_KEY = env("COUNTERSIGN_SECRET_KEY") or stored_key(COUNTERSIGN_HOME / "secret.key")

# Every module in this package is a shipped workflow, or a part of one.
SHIPPED_WORKFLOWS = "project.flows"

ANTHROPIC_API_KEY = env("ANTHROPIC_API_KEY")
ANTHROPIC_BASE_URL = env("ANTHROPIC_BASE_URL", "https://api.anthropic.com")
CWA_API_KEY = env("CWA_API_KEY")
CWA_BASE_URL = env("CWA_BASE_URL", "https://opendata.cwa.gov.tw")
OPEN_METEO_API_KEY = env("OPEN_METEO_API_KEY")
OPEN_METEO_BASE_URL = env("OPEN_METEO_BASE_URL")
EMAIL_URL = env("EMAIL_URL")
EMAIL_FROM = env("EMAIL_FROM", "Countersign <countersign@localhost>")
GITHUB_TOKEN = env("COUNTERSIGN_GITHUB_TOKEN")
GITHUB_REPOSITORY = env("COUNTERSIGN_GITHUB_REPOSITORY")
GITHUB_API_URL = env("COUNTERSIGN_GITHUB_API_URL", "https://api.github.com")
GOOGLE_SERVICE_ACCOUNT_FILE = env("GOOGLE_SERVICE_ACCOUNT_FILE")
REDIS_URL = env("REDIS_URL")

DEBUG = False
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
ROOT_URLCONF = "project.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
AUTH_USER_MODEL = "accounts.User"
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "home"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    "template_partials",
    "project",
    "project.accounts",
    "workflows",
    "workflows.notices",
    "workflows.schedules",
    "workflows.sources",
    "workflows.sources.todos",
    "approvals",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "project.middleware.content_security_policy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "project.middleware.LoginRequired",
    "project.middleware.personal_locale",
    "project.middleware.ShowRefusals",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]

FORM_RENDERER = "django.forms.renderers.TemplatesSetting"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "django.templatetags.i18n",
                "django.templatetags.static",
                "template_partials.templatetags.partials",
                "workflows.templatetags.ui",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "project.navigation.navigation",
            ],
        },
    }
]

DATABASES: dict[str, Any] = {
    "default": dj_database_url.parse(
        env("DATABASE_URL", f"sqlite:///{COUNTERSIGN_HOME / 'countersign.sqlite3'}"),
        conn_max_age=None,
        conn_health_checks=True,
    )
}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    DATABASES["default"]["ENGINE"] = "project.sqlite"
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
    }
else:
    DATABASES["default"]["OPTIONS"] = {
        "connect_timeout": 5,
        # A process frozen inside a transaction must not hold a run's lock for longer than it could hold its lease.
        "options": f"-c idle_in_transaction_session_timeout={int(max(COUNTERSIGN_LEASE_SECONDS, 5) * 1000)}",
        **DATABASES["default"].get("OPTIONS", {}),
    }

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hant", "繁體中文")]
LOCALE_PATHS = [COUNTERSIGN_HOME / "locale"]
TIME_ZONE = "UTC"

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True
