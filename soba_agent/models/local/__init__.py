"""A Hugging Face chat model in this process. Nothing imports torch until the model is used."""

from soba_agent.models.local.chat import LocalChatModel
