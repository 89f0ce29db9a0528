from tests.support.client_homes import home  # noqa: F401
