"""What was asked and answered, shared by every route and command that is given the same session id."""

from workbench.conversations.conversation import Conversation, Exchange, Summary, sessions

__all__ = ["Conversation", "Exchange", "Summary", "sessions"]
