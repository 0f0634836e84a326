"""The layout of the model, the state and the scratch memory."""
