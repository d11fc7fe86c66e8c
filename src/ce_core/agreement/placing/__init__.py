"""Where the merged words stand on the page, and what the print says about them."""
