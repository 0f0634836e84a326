"""From a blueprint to tables, and from tables to running worlds."""
