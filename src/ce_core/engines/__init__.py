"""OCR engines that run on this machine: the default panel."""
