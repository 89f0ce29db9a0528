"""Real-shaped secrets, built at run time so that no file holds one."""

import random
import string

_ALNUM = string.ascii_letters + string.digits
_CAPITALS = string.ascii_uppercase + string.digits
_HEX = "0123456789abcdef"


def fake_secrets(seed=0):
    chance = random.Random(seed)

    def some(count, alphabet=_ALNUM):
        return "".join(chance.choices(alphabet, k=count))

    def block(name):
        return f"{'-' * 5}BEGIN {name}{'-' * 5}\n{some(64)}\n{some(64)}\n{'-' * 5}END {name}{'-' * 5}"

    return {
        "RSA key": block("RSA PRIVATE KEY"),
        "OpenSSH key": block("OPENSSH PRIVATE KEY"),
        "PGP key": block("PGP PRIVATE KEY BLOCK"),
        "key in JSON": block("PRIVATE KEY").replace("\n", "\\n"),
        "age": "AGE-SECRET-KEY-1" + some(58, _CAPITALS),
        "AWS id": "AKIA" + some(16, _CAPITALS),
        "AWS secret": "aws_secret_access_key = " + some(18) + "/7aB3xQ9" + some(14),
        "Azure": "AccountKey=" + some(86) + "==",
        "GitHub": "ghp_" + some(36),
        "GitHub fine-grained": "github_pat_" + some(22) + "_" + some(59),
        "GitLab": "glpat-" + some(20),
        "Anthropic": "sk-ant-api03-" + some(93),
        "OpenAI": "sk-" + some(48),
        "OpenAI project": "sk-proj-" + some(120),
        "Groq": "gsk_" + some(52),
        "Hugging Face": "hf_" + some(34, string.ascii_letters),
        "Google API": "AIza" + some(35),
        "Google OAuth": "GOCSPX-" + some(28),
        "Slack": f"xoxb-{some(12, string.digits)}-{some(12, string.digits)}-{some(24)}",
        "Slack webhook": f"https://hooks.slack.com/services/T{some(9, _CAPITALS)}/B{some(9, _CAPITALS)}/{some(24)}",
        "Discord webhook": f"https://discord.com/api/webhooks/{some(18, string.digits)}/{some(68)}",
        "Telegram": some(10, string.digits) + ":AA" + some(33),
        "Stripe": "sk_live_" + some(24),
        "Stripe webhook": "whsec_" + some(32),
        "Shopify": "shpat_" + some(32, _HEX),
        "SendGrid": f"SG.{some(22)}.{some(43)}",
        "Twilio": "SK" + some(32, _HEX),
        "Mailchimp": some(32, _HEX) + "-us14",
        "npm": "npm_" + some(36),
        "PyPI": "pypi-AgE" + some(100),
        "Docker Hub": "dckr_pat_" + some(27),
        "DigitalOcean": "dop_v1_" + some(64, _HEX),
        "Databricks": "dapi" + some(32, _HEX),
        "Vault": "hvs.C" + some(90),
        "Tailscale": f"tskey-auth-{some(12)}-{some(32)}",
        "JWT": f"eyJ{some(30)}.eyJ{some(60)}.{some(43)}",
        "database URL": f"postgres://app:Zq7{some(12)}@localhost:5432/app",
        "bearer": "Authorization: Bearer 9aK2" + some(60),
        "env line": "DB_PASSWORD=hunter2" + some(3),
        "exported env line": 'export SESSION_SECRET="correct horse battery"',
        "env line of any key": "STRIPE_KEY=9aK2" + some(28),
        "env line with a suffix": "PASSWORD_PROD=Tr0ub4dor" + some(2),
        "env line with symbols": "DB_PASSWORD=$uperS3cret&" + some(2) + "(x)",
        "spaced env line": "DB_PASSWORD = hunter2" + some(5),
        "small env line": "db_password=S3cr3t!" + some(3),
        "typed": f'const apiKey: string = "9aK2{some(28)}";',
        "default": f'os.getenv("API_KEY", "9aK2{some(28)}")',
        "XML": f"<password>9aK2{some(28)}</password>",
        "Django": f"SECRET_KEY = 'django-insecure-7k#2{some(46, 'abcdefghijkl0123456789!#%&*')}'",
        "Rails": "secret_key_base: " + some(64, _HEX),
        "connection string": f"Server=db;User Id=sa;Password=Zq7{some(9)};",
        "assigned": f'api_key = "{some(32, _HEX)}"',
    }
