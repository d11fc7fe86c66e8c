"""What both adapters need to make a reader of a chat model."""

from ce_core.readers.chat.billing import billed_model, billed_tier, usage_in
from ce_core.readers.chat.credentials import secrets_of
from ce_core.readers.chat.event_loop import may_await, on_a_thread
from ce_core.readers.chat.identity import identity_of, model_name, settings_of
from ce_core.readers.chat.replies import field, reading_of, stop_reasons, warn_of_a_low_limit
from ce_core.readers.chat.schemas import JsonSchema, StructuredOutput, UnsendableSchemaError
from ce_core.readers.prompts import schema_in
from ce_core.readers.tokens import BilledModel

__all__ = [
    "BilledModel",
    "JsonSchema",
    "StructuredOutput",
    "UnsendableSchemaError",
    "billed_model",
    "billed_tier",
    "field",
    "identity_of",
    "may_await",
    "model_name",
    "on_a_thread",
    "reading_of",
    "schema_in",
    "secrets_of",
    "settings_of",
    "stop_reasons",
    "usage_in",
    "warn_of_a_low_limit",
]
