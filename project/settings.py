"""Django settings, from the environment or `.env`. None is needed to start. See docs/reference/settings.md."""

from pathlib import Path
from urllib.parse import urlsplit

from project.config import environment as env
from project.config import stored_types
from project.config.keys import derive, stored_key

env.load_file()

PACKAGE = Path(__file__).resolve().parent
# A wheel carries templates, styles and translations inside the package; a checkout has them beside it.
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

COUNTERSIGN_HOME = env.folder("COUNTERSIGN_HOME", "~/.countersign")
# Where the web server last listened, so that every process's links follow `--port` unless they are told otherwise.
LAST_URL_FILE = COUNTERSIGN_HOME / "last-url"
COUNTERSIGN_URL = env.site_url(
    "COUNTERSIGN_URL", LAST_URL_FILE.read_text() if LAST_URL_FILE.exists() else "http://127.0.0.1:8000"
)
COUNTERSIGN_WORKFLOWS = env.names("COUNTERSIGN_WORKFLOWS")
COUNTERSIGN_LEASE_SECONDS = env.number("COUNTERSIGN_LEASE_SECONDS", 30, least=0.1, most=86400)
COUNTERSIGN_RETENTION_DAYS = env.number("COUNTERSIGN_RETENTION_DAYS", 0, least=0, most=36500)
COUNTERSIGN_MODEL = env.text("COUNTERSIGN_MODEL", "claude-opus-5-5")
COUNTERSIGN_ENCODINGS = env.names(
    "COUNTERSIGN_ENCODINGS",
    "ascii,utf-8,utf-8-sig,utf-16,utf-16-le,cp1252,big5,"
    "cp1250,cp1251,gb18030,cp932,cp1253,cp1254,cp1255,cp1256,cp874,euc-kr,mac-roman",
)
COUNTERSIGN_SIGNING_KEY = env.secret("COUNTERSIGN_SIGNING_KEY") or stored_key(COUNTERSIGN_HOME / "signing.key")
SECRET_KEY = derive(COUNTERSIGN_SIGNING_KEY, "sessions and links")

# Every module in this package is a shipped workflow, or a part of one.
SHIPPED_WORKFLOWS = "project.flows"
# People set these up on a page of their own, so no list of workflows to start offers them. The API does.
WORKFLOWS_SET_UP_ELSEWHERE = ("reply", "scheduled_report", "write_to_each_row", "watch")
# Users may have had workflows of these names before Countersign did.
WORKFLOWS_THAT_GIVE_WAY = ("rehearsal", "reply", "scheduled_report", "suggest_guidance", "write_to_each_row")
STORED_TYPE_HOMES = stored_types.HOMES

ANTHROPIC_API_KEY = env.text("ANTHROPIC_API_KEY")
ANTHROPIC_BASE_URL = env.url("ANTHROPIC_BASE_URL", "https://api.anthropic.com")
ANTHROPIC_WORKSPACE_ID = env.text("ANTHROPIC_WORKSPACE_ID")
CWA_API_KEY = env.text("CWA_API_KEY")
CWA_BASE_URL = env.url("CWA_BASE_URL", "https://opendata.cwa.gov.tw")
OPEN_METEO_API_KEY = env.text("OPEN_METEO_API_KEY")
OPEN_METEO_BASE_URL = env.url("OPEN_METEO_BASE_URL")
OPEN_METEO_GEOCODING_URL = env.url("OPEN_METEO_GEOCODING_URL")
EMAIL_URL = env.url("EMAIL_URL", schemes=("smtp", "smtps", "smtp+tls"))
EMAIL_FROM = env.text("EMAIL_FROM", "Countersign <countersign@localhost>")
EMAIL_OAUTH_CLIENT_SECRET = env.text("EMAIL_OAUTH_CLIENT_SECRET")
EMAIL_OAUTH_REFRESH_TOKEN = env.text("EMAIL_OAUTH_REFRESH_TOKEN")
EMAIL_OAUTH = (
    env.url("EMAIL_OAUTH_TOKEN_URL"),
    env.text("EMAIL_OAUTH_CLIENT_ID"),
    EMAIL_OAUTH_CLIENT_SECRET,
    EMAIL_OAUTH_REFRESH_TOKEN,
)
GITHUB_TOKEN = env.text("COUNTERSIGN_GITHUB_TOKEN")
GITHUB_REPOSITORY = env.text("COUNTERSIGN_GITHUB_REPOSITORY")
GITHUB_API_URL = env.url("COUNTERSIGN_GITHUB_API_URL", "https://api.github.com")
GOOGLE_SERVICE_ACCOUNT_FILE = env.text("GOOGLE_SERVICE_ACCOUNT_FILE")
OIDC_ISSUER, OIDC_CLIENT_ID = env.issuer("COUNTERSIGN_OIDC_ISSUER"), env.text("COUNTERSIGN_OIDC_CLIENT_ID")
OIDC_CLIENT_SECRET = env.text("COUNTERSIGN_OIDC_CLIENT_SECRET")
if bool(OIDC_ISSUER) != bool(OIDC_CLIENT_ID):
    raise env.BadSetting("Single sign-on needs both COUNTERSIGN_OIDC_ISSUER and COUNTERSIGN_OIDC_CLIENT_ID.")
COUNTERSIGN_API_RATE = env.number("COUNTERSIGN_API_RATE", 3000, least=1, most=10**9)
REDIS_URL = env.redis_url("REDIS_URL")

DEBUG = False
# The `known_hosts` middleware checks the host instead, because it can also admit any IP address and explain itself.
ALLOWED_HOSTS = ["*"]
KNOWN_HOSTS = [".localhost", str(urlsplit(COUNTERSIGN_URL).hostname)]
CSRF_TRUSTED_ORIGINS = [COUNTERSIGN_URL]

BEHIND_TLS = COUNTERSIGN_URL.startswith("https://")
if BEHIND_TLS:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = urlsplit(COUNTERSIGN_URL).netloc
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

# A tick for each action of the largest batch.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_100

ROOT_URLCONF = "project.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
AUTH_USER_MODEL = "accounts.User"
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "home"
CSRF_FAILURE_VIEW = "project.web.error_pages.stale_form"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
NINJA_PAGINATION_CLASS = "project.api.pagination.Paging"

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
    "project.web.submissions",
    "project.saved_queries",
    "workflows",
    "workflows.notices",
    "workflows.triggers",
    "workflows.triggers.schedules",
    "workflows.sources",
    "workflows.todos",
    "approvals",
]

MIDDLEWARE = [
    "project.web.middleware.health",
    "project.web.middleware.correlate",
    "project.web.middleware.known_hosts",
    "django.middleware.security.SecurityMiddleware",
    "workflows.web.news.no_news",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "project.web.middleware.content_security_policy",
    "project.web.submissions.middleware.once",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "project.web.middleware.LoginRequired",
    "project.web.middleware.personal_locale",
    "project.accounts.sign_in.sessions.middleware",
    "project.web.middleware.confirm_admins",
    "project.web.middleware.ShowRefusals",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "workflows.web.key_filter.mask_keys",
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
                "project.mailings.tags",
                "project.web.submissions.tags",
                "workflows.templatetags.ui",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "project.web.navigation.navigation",
            ],
        },
    }
]

DATABASES = {"default": env.database("DATABASE_URL", COUNTERSIGN_HOME / "countersign.sqlite3")}

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hant", "繁體中文")]
LOCALE_PATHS = [COUNTERSIGN_HOME / "locale"]
TIME_ZONE = "UTC"

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True

LOG_LEVEL = env.choice("COUNTERSIGN_LOG_LEVEL", "info", ["debug", "info", "warning", "error"]).upper()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"lines": {"()": "project.config.logs.LineFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "lines"}},
    # Libraries stay at warnings whatever the level: below that, HTTP clients log whole URLs, keys included.
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        **{name: {"level": LOG_LEVEL} for name in ("project", "workflows", "approvals")},
        "django": {"handlers": [], "level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
    },
}
