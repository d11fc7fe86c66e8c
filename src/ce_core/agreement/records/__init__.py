"""The vote on JSON records, field by field."""
