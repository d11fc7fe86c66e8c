"""What both adapters need to make a reader of a chat model."""

from ce_core.readers.chat.reader import ChatReader, JsonSchema, StructuredOutput, UnsendableSchemaError
from ce_core.readers.chat.replies import billed_tier, field, reading_of, stop_reasons, usage_in
from ce_core.readers.chat.settings import billed_model, identity_of, model_name, settings_of
from ce_core.readers.prices import BilledModel
from ce_core.readers.prompts import schema_in
from ce_core.readers.protocol import Sees

__all__ = [
    "BilledModel",
    "ChatReader",
    "JsonSchema",
    "Sees",
    "StructuredOutput",
    "UnsendableSchemaError",
    "billed_model",
    "billed_tier",
    "field",
    "identity_of",
    "model_name",
    "reading_of",
    "schema_in",
    "settings_of",
    "stop_reasons",
    "usage_in",
]
