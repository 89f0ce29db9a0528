"""Starts CoverUp on a model that LiteLLM has no entry for. Arguments: the model's name, then CoverUp's own."""

import sys

import litellm
from coverup import coverup

name = sys.argv.pop(1)
entry = {"litellm_provider": "openai", "mode": "chat", "supports_function_calling": True}
prices = {"input_cost_per_token": 0, "output_cost_per_token": 0}
litellm.register_model(dict.fromkeys((name, f"openai/{name}"), entry | prices))
sys.argv += ["--model", f"openai/{name}"]
arguments = coverup.parse_args()
# It takes one package. This gives it the others beside that one, so that one run shares the time among all.
arguments.package_dir = arguments.src_base_dir
coverup.parse_args = lambda: arguments
sys.exit(coverup.main())
