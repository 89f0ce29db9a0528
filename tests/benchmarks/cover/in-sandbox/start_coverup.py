"""Starts CoverUp on a model that LiteLLM has no entry for. Arguments: the model's name, then CoverUp's own."""

import sys

import litellm
from coverup.coverup import main

name = sys.argv.pop(1)
entry = {"litellm_provider": "openai", "mode": "chat", "supports_function_calling": True}
prices = {"input_cost_per_token": 0, "output_cost_per_token": 0}
litellm.register_model(dict.fromkeys((name, f"openai/{name}"), entry | prices))
sys.argv += ["--model", f"openai/{name}"]
sys.exit(main())
