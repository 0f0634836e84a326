"""Running worlds: one or many, on threads or CUDA, with the compile cache."""
