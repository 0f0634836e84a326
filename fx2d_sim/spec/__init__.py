"""What a scene is, as plain validated data, and its YAML form."""
