"""The data that every other layer exchanges."""
