"""Runs of training and tuning, under one set of rules: budgets, validation, folders, pools and references."""
