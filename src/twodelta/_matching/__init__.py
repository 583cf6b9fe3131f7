"""Which node is which, and which district. Every route asks here."""
