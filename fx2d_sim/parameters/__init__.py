"""The table of parameters: from a name such as `shin.mass` to the slots that it sets and all that follows."""
