"""Contacts' rows, the blocks that solve them, and the times of their impacts."""
