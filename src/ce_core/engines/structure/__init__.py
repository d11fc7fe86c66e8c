"""Tables, headings and lists, from where a page's words and rules lie."""
