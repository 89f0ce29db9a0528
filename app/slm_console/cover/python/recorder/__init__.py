"""The program that finds and records calls. It runs in the sandbox, on the project's own Python, 3.9 or later.

So it imports nothing but the standard library and itself. `cover` imports `messages` and `syntax` from it too.
"""
