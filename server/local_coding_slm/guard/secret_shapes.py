"""What secrets look like in text, a row each.

Every pattern starts with a literal and repeats nothing without bound before it can fail, so a scan is linear.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass


def _not_crossed_out(match: re.Match[str]) -> bool:
    return "xxxxxxxx" not in match[0].lower()


@dataclass(frozen=True)
class Shape:
    kind: str
    needles: tuple[str, ...]
    """One of these is in every match; looking for them is far quicker than compiling and running the pattern."""
    pattern: str
    confirm: Callable[[re.Match[str]], bool] = _not_crossed_out


def _token(kind: str, prefixes: str, body: str, *, mixed: bool = False) -> Shape:
    """`mixed` is for prefixes that also begin ordinary names: the body must then look random."""
    needles = tuple(prefixes.split())
    starts = "|".join(rf"{re.escape(start)}(?<![A-Za-z0-9]{re.escape(start)})" for start in needles)
    return Shape(kind, needles, f"(?:{starts})({body})", _is_random_token if mixed else _not_crossed_out)


def _is_random_token(match: re.Match[str]) -> bool:
    body = match[1]
    return _not_crossed_out(match) and (body.lower() != body or sum(map(str.isdigit, body)) > 5)


_ALNUM = "[A-Za-z0-9]"
_URL_SAFE = "[A-Za-z0-9_-]"
_BASE64 = "[A-Za-z0-9+/]"
_HEX = "[0-9a-fA-F]"

TOKENS = (
    Shape(
        "private key",
        ("PRIVATE KEY",),
        rf"BEGIN [A-Z0-9 ]{{0,30}}PRIVATE KEY(?: BLOCK)? ?-{{4,5}}"
        rf"(?:(?:\s|\\[rn]){{1,20}}\w|[\s\S]{{0,200}}?{_BASE64}{{40}})",
    ),
    Shape("PuTTY private key", ("PuTTY-User-Key-File-",), r"PuTTY-User-Key-File-\d: \w"),
    _token("age secret key", "AGE-SECRET-KEY-1", "[A-Z0-9]{50}"),
    _token("AWS access key", "AKIA ASIA", r"[A-Z0-9]{16}\b"),
    _token("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", f"{_ALNUM}{{30}}"),
    _token("GitHub fine-grained token", "github_pat_", r"\w{40}"),
    _token("GitLab token", "glpat- glrt- gldt- glptt-", f"{_URL_SAFE}{{20}}"),
    _token("Anthropic key", "sk-ant-", f"{_URL_SAFE}{{24}}"),
    _token("OpenAI key", "sk-proj- sk-svcacct- sk-admin-", f"{_URL_SAFE}{{20}}"),
    _token("OpenRouter key", "sk-or-v1-", f"{_ALNUM}{{32}}"),
    _token("API key", "sk-", f"{_ALNUM}{{20}}"),
    _token("Groq key", "gsk_", f"{_ALNUM}{{40}}"),
    _token("xAI key", "xai-", f"{_ALNUM}{{40}}"),
    _token("Perplexity key", "pplx-", f"{_ALNUM}{{40}}"),
    _token("Replicate token", "r8_", f"{_ALNUM}{{36}}"),
    _token("Hugging Face token", "hf_", f"{_ALNUM}{{30}}"),
    _token("Google API key", "AIza", f"{_URL_SAFE}{{35}}"),
    _token("Google OAuth secret", "GOCSPX-", f"{_URL_SAFE}{{24}}"),
    _token("Google access token", "ya29.", f"{_URL_SAFE}{{30}}"),
    _token("Slack token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xapp-", r"\d[A-Za-z0-9-]{12}"),
    _token("Slack webhook", "hooks.slack.com/services/", rf"T\w{{6,14}}/B\w{{6,14}}/{_ALNUM}{{20}}"),
    _token(
        "Discord webhook", "discord.com/api/webhooks/ discordapp.com/api/webhooks/", rf"\d{{15,22}}/{_URL_SAFE}{{50}}"
    ),
    Shape("Telegram bot token", (":AA",), rf":AA(?<=\d{{8}}:AA){_URL_SAFE}{{32}}"),
    _token("Stripe key", "sk_live_ rk_live_ sk_test_ rk_test_", f"{_ALNUM}{{16}}"),
    _token("Stripe webhook secret", "whsec_", f"{_BASE64}{{24}}"),
    _token("Square token", "sq0atp- sq0csp-", f"{_URL_SAFE}{{22}}"),
    _token("Shopify token", "shpat_ shpss_ shpca_ shppa_", f"{_HEX}{{32}}"),
    _token("SendGrid key", "SG.", rf"{_URL_SAFE}{{20,24}}\.{_URL_SAFE}{{39}}"),
    _token("Twilio key", "SK", r"[0-9a-f]{32}\b"),
    _token("Mailgun key", "key-", r"[0-9a-f]{32}\b"),
    Shape("Mailchimp key", ("-us",), r"-us(?<=[0-9a-f]{32}-us)\d{1,2}\b"),
    _token("npm token", "npm_", f"{_ALNUM}{{36}}"),
    _token("PyPI token", "pypi-AgE", f"{_URL_SAFE}{{40}}"),
    _token("RubyGems key", "rubygems_", f"{_HEX}{{48}}"),
    _token("Docker Hub token", "dckr_pat_", f"{_URL_SAFE}{{24}}"),
    _token("DigitalOcean token", "dop_v1_ doo_v1_ dor_v1_", f"{_HEX}{{64}}"),
    _token("Databricks token", "dapi", r"[0-9a-f]{32}\b"),
    _token("Vault token", "hvs. hvb.", f"{_URL_SAFE}{{24,40}}", mixed=True),
    _token("Doppler token", "dp.pt. dp.st.", r"[\w.]{40}"),
    _token("Linear key", "lin_api_", f"{_ALNUM}{{40}}"),
    _token("Notion token", "ntn_", f"{_ALNUM}{{40}}"),
    _token("Atlassian token", "ATATT3", f"{_URL_SAFE}{{40}}"),
    _token("Postman key", "PMAK-", f"{_HEX}{{24}}-{_HEX}{{34}}"),
    _token("Grafana token", "glsa_ glc_", f"{_ALNUM}{{32}}"),
    _token("Sentry token", "sntrys_ sntryu_", f"{_BASE64}{{40}}"),
    _token("Supabase key", "sbp_ sb_secret_", f"{_URL_SAFE}{{30,40}}", mixed=True),
    _token("Tailscale key", "tskey-", rf"[a-z]{{3,8}}-{_ALNUM}{{6,20}}-{_ALNUM}{{20}}"),
    _token("Azure key", "AccountKey= SharedAccessKey=", f"{_BASE64}{{40}}"),
    # Matched from the payload, whose start is as fixed as the header's and follows a dot.
    Shape("JSON web token", (".eyJ",), rf"\.eyJ(?<={_URL_SAFE}{{10}}\.eyJ){_URL_SAFE}{{6,}}+\.{_URL_SAFE}{{16}}"),
)
