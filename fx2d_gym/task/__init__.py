"""What the author of a task writes against: `Task`, `World` and its views."""
