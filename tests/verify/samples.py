"""A small module, and tests of it."""

CALC = "def add(a, b):\n    return a + b\n\n\ndef sign(x):\n    if x < 0:\n        return -1\n    return 1\n"
HEAD = "from calc import *\n"
GOOD = "\n\ndef test_add():\n    assert add(2, 3) == 5\n"
SIGNS = "\n\ndef test_signs():\n    assert (sign(-4), sign(0)) == (-1, 1)\n"
